"""What users install works away from the checkout: its grammars, scripts and pages come with it."""

import os
import subprocess
import sys

import pytest

from tests.support.needs import ROOT, absent, program
from tests.support.phone_call import check_phone_call


def uv(*arguments):
    subprocess.run([program("uv"), "--quiet", *map(str, arguments)], cwd=ROOT, check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_simulates_and_takes_a_call(tmp_path, source):
    program("baresip")
    if source == "wheel":
        uv("build", "--out-dir", tmp_path / "dist")  # By way of the source distribution.
        (package,) = (tmp_path / "dist").glob("*.whl")
    else:
        program("git")
        package = f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else absent("this is not a git checkout")
    environment, locked = tmp_path / "environment", tmp_path / "locked.txt"
    uv("export", "--frozen", "--no-hashes", "--no-emit-project", "--output-file", locked)
    uv("venv", "--python", sys.executable, environment)
    uv("pip", "install", "--no-compile", "--python", environment, "--constraints", locked, package)
    (tmp_path / "elsewhere").mkdir()
    vxml = environment / ("Scripts" if os.name == "nt" else "bin") / "vxml"
    check_phone_call([str(vxml)], tmp_path / "elsewhere")
