import hashlib
import io
import json
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from vxml_engine.cli import main
from vxml_engine.speech.engines import choose_recognizer, choose_synthesizer
from vxml_engine.speech.interfaces import Choice
from vxml_engine.speech.models import language_of
from vxml_engine.speech.settings import SpeechSettings

SMALL = "vosk-model-small-en-us-0.15"
OFFERED = {
    "vosk-model-en-us-0.22": "big",
    "vosk-model-small-en-in-0.4": "small",
    SMALL: "small",
    "vosk-model-small-es-0.42": "small",
    "vosk-model-spk-0.4": "spk",
}


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "content")
    return file.getvalue()


class Mirror:
    def __init__(self, folder, url):
        self.site, self.models, self.url, self.entries = folder / "site", folder / "models", url, {}

    def publish(self, name, kind, data):
        (self.site / f"{name}.zip").write_bytes(data)
        facts = {"md5": hashlib.md5(data).hexdigest(), "size": len(data), "obsolete": "false"}
        self.entries[name] = facts | {"name": name, "type": kind, "url": f"{self.url}/{name}.zip"}
        (self.site / "model-list.json").write_text(json.dumps(list(self.entries.values())))

    def vxml(self, *arguments):
        return main(
            ["models", *arguments, "--models", str(self.models), "--catalogue", f"{self.url}/model-list.json"]
        )


@pytest.fixture
def mirror(tmp_path):
    (tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        mirror = Mirror(tmp_path, f"http://127.0.0.1:{server.server_port}")
        for name, kind in OFFERED.items():
            mirror.publish(name, kind, zipped(f"{name}/am/final.mdl", f"{name}/graph/HCLr.fst"))
        yield mirror
        server.shutdown()


def test_pull_list_and_remove(mirror, capsys):
    assert mirror.vxml("list", "--available", "--json") == 0
    assert [json.loads(line)["name"] for line in capsys.readouterr().out.splitlines()] == list(OFFERED)[:-1]
    assert mirror.vxml("pull", "en") == 0
    assert f"{SMALL}: 100 %" in capsys.readouterr().err
    assert [path.name for path in mirror.models.iterdir()] == [SMALL]
    assert mirror.vxml("pull", SMALL) == 0
    assert "already there" in capsys.readouterr().out
    assert mirror.vxml("list") == 0
    assert f"en-US: recognition by vosk ({mirror.models / SMALL})" in capsys.readouterr().out
    assert mirror.vxml("remove", "..") == 2
    assert mirror.vxml("remove", SMALL) == 0
    assert not list(mirror.models.iterdir())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda m: (m.site / f"{SMALL}.zip").write_bytes(zipped(f"{SMALL}/am/final.mdl")),
            "damaged or cut short",
        ),
        (lambda m: (m.site / f"{SMALL}.zip").unlink(), "404"),
        (lambda m: m.publish(SMALL, "small", b"not a zip"), "not a zip file"),
        (
            lambda m: m.publish(SMALL, "small", zipped("../../../outside", "notes/a.txt")),
            "holds no Vosk model",
        ),
        (lambda m: (m.site / "model-list.json").write_text("<html>"), "cannot read the list of models"),
    ],
)
def test_a_failed_pull_says_why_and_leaves_nothing(mirror, capsys, spoil, message):
    spoil(mirror)
    assert mirror.vxml("pull", SMALL) == 2
    assert message in capsys.readouterr().err
    assert not list(mirror.models.glob("*"))
    assert not list(mirror.models.parent.rglob("outside"))


def test_an_unknown_language_lists_the_known_ones(mirror, capsys):
    assert mirror.vxml("pull", "tlh") == 2
    assert "en-IN, en-US, es" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("vosk-model-en-us-0.22-lgraph", "en-US"),
        ("vosk-model-small-cn-0.22", "zh"),
        ("vosk-model-small-fr-pguyot-0.3", "fr"),
        ("vosk-model-de-tuda-0.6-900k", "de"),
        ("vosk-model-uk-v3", "uk"),
        ("en_GB-cori-high", "en-GB"),
        (".partial", None),
    ],
)
def test_a_models_name_gives_its_language(name, language):
    assert language_of(name) == language


def test_engines_are_chosen_by_app_then_server_then_what_is_installed(mirror):
    for name in ("en-US", "en-IN", "es"):
        mirror.vxml("pull", name)
    plain = SpeechSettings(models=mirror.models)
    server = plain.overridden({"en-IN": "pocketsphinx", "fr": "acme:big"})
    app = server.overridden({"en": f"vosk:{SMALL}"})

    def vosk(name):
        return Choice("vosk", str(mirror.models / name))

    assert choose_recognizer(plain, "en-in") == vosk("vosk-model-small-en-in-0.4")
    assert choose_recognizer(plain, "es-MX") == vosk("vosk-model-small-es-0.42")
    assert choose_recognizer(plain, "fr-FR") is None
    assert choose_recognizer(server, "en-IN") == Choice("pocketsphinx")
    assert choose_recognizer(server, "en-US") == vosk(SMALL)
    assert choose_recognizer(app, "en-IN") == vosk(SMALL)
    assert choose_recognizer(app, "fr-CA") == Choice("acme", "big", "fr-CA")
    assert choose_synthesizer(plain.overridden(synthesizers={"*": "piper"}), "es") == Choice("pyttsx3")
