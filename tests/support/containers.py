"""The services of docker/, run as plain processes. Each has a folder that stands for its /vxml/."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from string import Template

import pytest

from tests.support.needs import ROOT, program
from tests.support.sip_live import eventually, running

DOCKER = ROOT / "docker"
SECRETS = {"ADMIN_TOKEN": "a token", "DATABASE_PASSWORD": "p@ss/word"}


def compose(file, settings):
    """What `docker compose config` makes of the file, as a finished process."""
    with tempfile.NamedTemporaryFile("w") as dotenv:
        print(*(f"{name}={value}" for name, value in settings.items()), sep="\n", file=dotenv, flush=True)
        command = [program("docker-compose"), "--env-file", dotenv.name, "--file", DOCKER / file, "config"]
        return subprocess.run(command, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)


def services(file, settings):
    result = compose(file, settings)
    assert result.returncode == 0, result.stderr
    return pytest.importorskip("yaml").safe_load(result.stdout)["services"]


def stages():
    """The Dockerfile's instructions, by stage."""
    found = defaultdict(list)
    text = (DOCKER / "Dockerfile").read_text().replace("\\\n", "")
    for word, rest in re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE):
        if word == "FROM":
            stage = found[rest.split()[-1]]
        else:
            stage.append((word, rest))
    return found


class Container:
    """Of the RUN instructions only those that start with one of `steps` are run: the rest need root."""

    def __init__(self, folder, stage, *, steps=(), arguments=None, environment=None):
        self.folder, self.log, self.commands = folder, folder.with_suffix(".log"), defaultdict(list)
        self._cwd = folder
        folder.mkdir(exist_ok=True)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.environment = os.environ | {"PATH": path, "TMPDIR": str(folder)} | (environment or {})
        for word, rest in stages()[stage]:
            rest = self._moved(rest)
            if word in ("ARG", "ENV"):
                values = dict(each.split("=", 1) for each in shlex.split(rest))
                for name, value in values.items():
                    value = Template(value).substitute(self.environment)
                    self.environment[name] = (arguments or {}).get(name, value)
            elif word == "WORKDIR":
                self._cwd = Path(rest)
                self._cwd.mkdir()
            elif word == "COPY" and not rest.startswith("--from"):
                self._copy(*rest.split())
            elif word == "RUN" and Path(rest.split()[0]).name in steps:
                result = self.execute("sh", "-c", rest)
                assert result.returncode == 0, result.stderr
            elif word in ("ENTRYPOINT", "CMD", "HEALTHCHECK"):
                self.commands[word] = json.loads(rest[rest.index("[") :])

    @classmethod
    def of(cls, folder, service):
        return cls(folder, service["build"]["target"], environment=service["environment"])

    def execute(self, *command):
        return subprocess.run(command, env=self.environment, cwd=self._cwd, capture_output=True, text=True)

    def healthy(self):
        return self.execute(*self.commands["HEALTHCHECK"]).returncode == 0

    @contextmanager
    def running(self):
        command = self.commands["ENTRYPOINT"] + self.commands["CMD"]
        with running(command, self.log, env=self.environment, cwd=self._cwd) as self.process:
            yield self

    def wait_until_ready(self):
        eventually(lambda: "Ready for calls" in self.log.read_text(), self.log.read_text)

    def _moved(self, text):
        return re.sub(r"(?<![\w/])/vxml/", f"{self.folder}/", text)

    def _copy(self, *names):
        *sources, target = names
        for source in sources:
            if (ROOT / source).is_dir():
                shutil.copytree(
                    ROOT / source, self._cwd / target, ignore=shutil.ignore_patterns("__pycache__")
                )
            else:
                shutil.copy(ROOT / source, self._cwd / target)
