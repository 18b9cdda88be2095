import dataclasses
import re

import pytest

from tests.support.authoring import run
from tests.support.needs import ROOT
from tests.support.served import write_app
from vxml_engine.cli import build_parser
from vxml_engine.events import Event
from vxml_engine.interpreter.session import fetcher_for
from vxml_engine.interpreter.settings import App
from vxml_engine.server.apps import find_apps
from vxml_engine.server.config import load_config
from vxml_engine.server.settings import AppSettings, Config


@pytest.fixture
def load(tmp_path):
    def load(text, options=None, encoding="utf-8", **environment):
        (tmp_path / "vxml.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "vxml.toml", options, environment)

    return load


def test_the_defaults_stay_on_this_machine_and_allow_nothing():
    config = load_config(environment={"VXML_SIP_PASSWORD": "another command's", "VXML_WORKERS": ""})
    assert (config.http.listen, config.sip.listen) == ("127.0.0.1:8080", ("127.0.0.1:5060",))
    assert config.app("a", "file:///a") == App("a", "file:///a")


def test_every_setting_of_an_app_can_be_configured():
    assert set(AppSettings.model_fields) == {each.name for each in dataclasses.fields(App)} - {
        "name",
        "url",
        "start",
    }


def test_an_app_s_settings_add_to_the_defaults(load, tmp_path):
    config = load(
        """
        [speech]
        recognizers = { en-GB = "vosk" }
        [defaults]
        allow_hosts = "a.example"
        proxy = "http://proxy"
        properties = { timeout = "3s", bargein = false }
        session = { tier = "basic", unset = false }
        [apps.bank]
        allow_hosts = ["b.example"]
        ca_file = "ca.pem"
        properties = { timeout = "9s", maxnbest = 3, vxml.sensitive = false }
        session = { agent = { desk = [1, 2] } }
        recognizers = { en = "pocketsphinx" }
        """,
        {"defaults": {"allow_hosts": ("c.example",)}, "workers": None, "http": {"listen": None}},
    )
    assert config.app("bank", "u") == App(
        "bank",
        "u",
        allow_hosts=("a.example", "c.example", "b.example"),
        properties={"timeout": "9s", "bargein": "false", "maxnbest": "3", "vxml.sensitive": "false"},
        session={"tier": "basic", "unset": False, "agent": {"desk": [1, 2]}},
        ca_file=str(tmp_path.resolve() / "ca.pem"),
        proxy="http://proxy",
    )
    assert config.app("other", "u").allow_hosts == ("a.example", "c.example")
    assert config.speech_for("bank").recognizers == (("en", "pocketsphinx"),)
    assert config.speech_for("other").recognizers == (("en-GB", "vosk"),)


def test_options_beat_the_environment_which_beats_the_file(load):
    config = load(
        "workers = 2\nmax_calls = 2\ndrain_seconds = 2\nsip.peers = ['10.0.0.1']",
        {"workers": 4},
        VXML_WORKERS="3",
        VXML_MAX_CALLS="3",
        VXML_SIP__PEERS='["10.0.0.0/8"]',
        VXML_SIP__LISTEN="[::1]:5060",
        VXML_HTTP__ADMIN_TOKEN="[12345]",
    )
    assert (config.workers, config.max_calls, config.drain_seconds) == (4, 3, 2)
    assert ([str(peer) for peer in config.sip.peers], config.sip.listen) == (["10.0.0.0/8"], ("[::1]:5060",))
    assert config.http.admin_token.get_secret_value() == "[12345]"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_file_saved_on_windows_is_read(load, encoding):
    assert load('node = "Zürich"\r\nworkers = 2\r\n', encoding=encoding).node == "Zürich"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("wokers = 2", "wokers is not a setting; did you mean workers?"),
        ("[recods]", "did you mean records?"),
        (
            "[apps.bank]\nallow-transfer = []",
            "apps.bank.allow-transfer is not a setting; did you mean allow_transfers?",
        ),
        ("[sip.trunks.a]\nuri = 'sip:a'\npasword = 'hunter2'", "did you mean password?"),
        ("admin_token = 'hunter2'", "did you mean http.admin_token?"),
        ("[media]\nzzz = 1", "there are ports, timeout"),
        ("workers = 0", "workers: Input should be greater"),
        ("media.ports = [20000, 10000]", "media.ports: give the first and the last port"),
        ("http.listen = 'a:b'", "is not HOST:PORT"),
        ("sip.peers = '10.0.0.1'", "sip.peers: give a list"),
        ("[apps.a.properties]\ntimeout = 'soon'", "apps.a.properties: the property timeout cannot be 'soon'"),
        ("apps = 3", "apps: Input should be"),
        ("\nworkers = ", "line 2"),
    ],
)
def test_a_fault_names_the_file_and_the_key_but_no_secret(load, text, complaint):
    with pytest.raises(Event, match=r"vxml\.toml: .*" + re.escape(complaint)) as raised:
        load(text + "\n")
    assert "hunter2" not in str(raised.value)


def test_properties_may_be_spelt_as_in_a_document(load):
    config = load("defaults.properties = { timeout = 5, inputmodes = 'DTMF', 'com.example.x' = 'Y' }")
    assert config.defaults.properties == {"timeout": "5s", "inputmodes": "dtmf", "com.example.x": "Y"}


async def test_a_rewrite_may_lead_to_a_folder(load, tmp_path):
    config = load("[defaults.rewrites]\n'flash:' = 'old files/'\n'http://a/' = 'http://b/'")
    (tmp_path / "old files").mkdir()
    (tmp_path / "old files" / "a.js").write_text("1")
    app = config.app("a", (tmp_path / "app" / "index.vxml").as_uri())
    assert (await fetcher_for(app).get("flash:a.js")).body == b"1"
    assert app.rewrites["http://a/"] == "http://b/"


def test_a_port_alone_is_on_loopback():
    args = build_parser().parse_args(["serve", "--http", "8081", "--sip", "5061"])
    assert (args.http, args.sip) == ("127.0.0.1:8081", "127.0.0.1:5061")


def test_a_missing_file_is_named(tmp_path):
    path = tmp_path / "none.toml"
    assert run("serve", "--config", str(path)).err == f"vxml serve: {path}: No such file or directory\n"


def test_a_misspelt_variable_is_named(load):
    with pytest.raises(Event, match=r"VXML_HTTP__LISTN: .*did you mean listen"):
        load("", VXML_HTTP__LISTN="127.0.0.1:80")


def test_the_manual_s_examples_load_and_it_covers_every_setting(load):
    manual = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    assert [load(example) for example in re.findall(r"```toml\n(.*?)```", manual, re.S)]
    config = Config()
    tables = (config, config.media, config.speech, config.defaults)
    assert [key for table in tables for key, _ in table if not re.search(rf"[`\[.]{key}\b", manual)] == []


def test_apps_are_named_by_folder_file_url_or_table(load, tmp_path, caplog):
    for name in ("bank", "shop"):
        write_app(tmp_path / "apps", name, "")
    (tmp_path / "apps" / "sounds").mkdir()
    (tmp_path / "hours.vxml").touch()
    config = load("[apps.old]\nlocation = 'hours.vxml'\n[apps.bnak]")
    places = [str(tmp_path / "apps"), str(tmp_path / "hours.vxml"), "http://127.0.0.1:1/ivr/menu.php?a=1"]
    assert list(find_apps(places, config)) == ["bank", "shop", "hours", "menu", "old"]
    assert "did you mean bank?" in caplog.text
    for more, complaint in [
        ("http://127.0.0.1:1/bank.vxml", "two apps are named bank"),
        (str(tmp_path / "none.vxml"), "no such file"),
        (str(tmp_path / "apps" / "sounds"), "has no index.vxml"),
    ]:
        with pytest.raises(Event, match=complaint):
            find_apps([*places, more], config)
    with pytest.raises(Event, match=r"ca_file is .*gone\.pem, but there is no such file"):
        find_apps(places, load("[defaults]\nca_file = 'gone.pem'"))
