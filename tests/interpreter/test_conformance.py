import shlex
import subprocess
import sys

import pytest

from tests.support.needs import VXML, shared


@pytest.mark.parametrize("folder", ["w3c-vxml", "spec", "dialects"])
def test_every_case_passes(folder):
    runner = shared("conformance", "run_dialogs.py")
    command = [sys.executable, runner, shared("conformance", folder), "--vxml", shlex.join(VXML)]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
