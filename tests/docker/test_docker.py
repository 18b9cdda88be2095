"""No Docker engine is needed: the files are linted, and their commands are run as plain processes."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.speech.test_models import SMALL, mirror  # noqa: F401
from tests.support import sipp as s
from tests.support.containers import DOCKER, SECRETS, Container, compose, services, stages
from tests.support.needs import ROOT, absent, program
from tests.support.sip_live import free_port

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the images are for Linux")
SETTINGS = {"ADDRESS": "127.0.0.1", "CALLERS": "127.0.0.1/32", **SECRETS}


def test_the_dockerfile_is_clean_and_nothing_runs_as_root():
    hadolint = shutil.which("hadolint", path=Path(sys.executable).parent) or absent(
        "hadolint is not installed"
    )
    result = subprocess.run([hadolint, DOCKER / "Dockerfile"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")
    assert [dict(stages()[name])["USER"] for name in ("node", "dispatcher")] == ["10001:10001"] * 2


def test_the_build_context_holds_what_is_copied_and_no_secret():
    copied = [rest.split()[:-1] for stage in stages().values() for word, rest in stage if word == "COPY"]
    first, *lines = (DOCKER / "Dockerfile.dockerignore").read_text().split()
    let_in = {line[1:] for line in lines if line.startswith("!")}
    assert (first, let_in) == ("*", {name for names in copied if "--from" not in names[0] for name in names})


@pytest.mark.parametrize(
    ("file", "missing"),
    [
        ("compose.yaml", "ADMIN_TOKEN"),
        ("compose.yaml", "CALLERS"),
        ("compose.cluster.yaml", "ADMIN_TOKEN"),
        ("compose.cluster.yaml", "CALLERS"),
        ("compose.cluster.yaml", "DATABASE_PASSWORD"),
    ],
)
def test_no_secret_has_a_default(file, missing):
    result = compose(file, SETTINGS | {missing: ""})
    assert result.returncode
    assert "openssl rand" in result.stderr or "the network that may call" in result.stderr


def test_what_the_dockerfile_builds_is_healthy_and_takes_a_call(tmp_path, mirror):  # noqa: F811
    program("uv")
    sip, http = free_port(), free_port()
    service = services("compose.yaml", SETTINGS | {"SIP_PORT": sip, "HTTP_PORT": http})["node"]
    Container(
        tmp_path / "node",
        "build",
        steps=("uv", "vxml"),
        arguments={"CATALOGUE": f"{mirror.url}/model-list.json"},
        environment={"UV_COMPILE_BYTECODE": "0", "UV_PYTHON": sys.executable},
    )
    shutil.rmtree(tmp_path / "node" / "source")
    node = Container.of(tmp_path / "node", service)
    assert "recognition by vosk" in node.execute("vxml", "models").stdout
    assert node.execute("vxml", "models", "remove", SMALL).returncode == 0  # The mirror's is hollow.
    assert not node.healthy()
    with node.running():
        node.wait_until_ready()
        assert node.healthy()
        deploy = ("vxml", "deploy", ROOT / "apps" / "travel", "--server", f"http://127.0.0.1:{http}")
        assert "token" in node.execute(*deploy).stderr
        node.environment["VXML_TOKEN"] = SECRETS["ADMIN_TOKEN"]
        assert node.execute(*deploy).returncode == 0
        with s.sipp(tmp_path, [s.call(), s.hang_up(2)], f"127.0.0.1:{sip}", "-s", "travel"):
            pass
        with s.sipp(tmp_path, s.refused(403), f"127.0.0.1:{sip}", "-s", "travel", host="127.0.0.2"):
            pass
    assert node.process.returncode == 0
    assert (node.folder / "data" / "records.db").exists()
