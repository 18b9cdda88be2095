"""A running `vxml serve`, on free ports."""

import asyncio
import json
import re
import subprocess
import time
import urllib.error
import urllib.request

import psutil

from tests.support.needs import VXML
from vxml_engine.records.database import Database
from vxml_engine.records.history import Filter, History


def write_app(folder, name, body):
    (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / name / "index.vxml").write_text(
        f'<vxml version="2.1" xmlns="http://www.w3.org/2001/vxml">\n{body}</vxml>', encoding="utf-8"
    )


async def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.03)
    return result


class Served:
    """Its data and its log go in `folder`. Leaving it stops the server, and checks that nothing is left."""

    def __init__(self, folder, *arguments, command=VXML, **options):
        self.data, self.log_file = folder / "data", folder / "serve.log"
        places = ["--sip", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", self.data]
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "serve", *places, *arguments],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                **options,
            )
        self.banner = ""
        while "Ready" not in self.banner:
            line = self.process.stdout.readline()
            assert line, self.log_file.read_text()
            self.banner += line
        self.http = re.search(r"https?://\S+", self.banner)[0]
        self.sip = next(iter(re.findall(r"sip:\S+@(\S+)", self.banner)), None)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            workers = self.workers()
            self.process.terminate()
            time.sleep(0.1)
            self.process.terminate()  # The second signal ends the draining.
            try:
                self.process.wait(30)
            finally:
                self.process.kill()
            assert not any(worker.is_running() for worker in workers)
        self.process.stdout.close()

    def uri(self, app):
        return f"sip:{app}@{self.sip}"

    def workers(self, kind=None):
        children = psutil.Process(self.process.pid).children()
        return [child for child in children if not kind or kind in child.cmdline()]

    def health(self):
        try:
            with urllib.request.urlopen(f"{self.http}/healthz", timeout=10) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)

    def log(self):
        return [json.loads(line) for line in self.log_file.read_text().splitlines() if line.startswith("{")]

    def records(self):
        database = Database(None, self.data)
        try:
            return History(database).page(Filter()).calls
        finally:
            database.close()

    async def record(self, call_id):
        (found,) = await until(lambda: [each for each in self.records() if each["id"] == call_id])
        return found
