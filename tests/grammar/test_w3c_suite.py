import shlex
import subprocess
import sys

import pytest

from tests.support.needs import VXML, shared


@pytest.mark.timeout(600)
def test_the_srgs_suite_passes_whole():
    command = [sys.executable, shared("conformance", "run_grammars.py"), "--vxml", shlex.join(VXML)]
    run = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.endswith(" passed, 0 failed\n")
