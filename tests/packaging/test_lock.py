"""The default install must need no compiler on the systems that we cannot run here."""

import subprocess
import tomllib

import pytest
from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

from tests.support.needs import ROOT, program

PURE_PYTHON_WITHOUT_WHEELS = {"docopt", "srt"}
SYSTEMS = {
    "macOS 14 on Apple silicon": (
        {
            "sys_platform": "darwin",
            "platform_system": "Darwin",
            "os_name": "posix",
            "platform_machine": "arm64",
        },
        list(tags.mac_platforms((14, 0), "arm64")),
    ),
    "Windows on x86-64": (
        {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt", "platform_machine": "AMD64"},
        ["win_amd64"],
    ),
}


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_lock_has_wheels(system):
    environment, platforms = SYSTEMS[system]
    python = (ROOT / ".python-version").read_text().strip()
    version = tuple(map(int, python.split(".")))
    environment = {**environment, "python_version": python, "python_full_version": f"{python}.0"}
    usable = {
        *tags.cpython_tags(version, [f"cp{version[0]}{version[1]}"], platforms),
        *tags.compatible_tags(version, platforms=platforms),
    }
    packages = tomllib.loads((ROOT / "uv.lock").read_text("utf-8"))["package"]
    wheels = {(each["name"], each.get("version")): each.get("wheels", []) for each in packages}
    export = [
        program("uv"),
        "export",
        "--frozen",
        "--no-hashes",
        "--no-emit-project",
        "--no-annotate",
        "--no-header",
    ]
    lines = subprocess.check_output(export, cwd=ROOT, text=True).splitlines()
    needed = [
        each for each in map(Requirement, lines) if not each.marker or each.marker.evaluate(environment)
    ]
    lacking = {
        each.name
        for each in needed
        if not any(
            usable & parse_wheel_filename(wheel["url"].rpartition("/")[2])[3]
            for wheel in wheels[each.name, next(iter(each.specifier)).version]
        )
    }
    assert {"pocketsphinx", "vosk", "quickjs-ng"} <= {each.name for each in needed}
    assert lacking <= PURE_PYTHON_WITHOUT_WHEELS
