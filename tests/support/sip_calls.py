"""Stands in for the media and dialog workers, so that signalling can run alone and in virtual time."""

import asyncio

from vxml_engine.events import Event
from vxml_engine.interpreter.settings import App
from vxml_engine.server.streams import Full

ALLOWED = ("sip:agent@192.0.2.20", "tel:+1800*", "tel:2??")
APPS = {
    name: App(name, f"http://apps.example/{name}/index.vxml", allow_transfers=ALLOWED)
    for name in ("menu", "bank", "broken", "slow")
}


class Stream:
    def __init__(self, port):
        self.port = port
        self.parameters = None
        self.keys = ""
        self.is_answered = self.closed = False

    def configure(self, parameters):
        self.parameters = parameters

    def press(self, key):
        self.keys += key

    def answered(self):
        self.is_answered = True

    def close(self):
        self.closed = True


class Call:
    def __init__(self, number, line):
        self.id = f"call{number}"
        self.line = line
        self.stream = Stream(20000)
        self.legs = []
        self.said = []
        self.media = []
        self.started = 0
        self.app = self.left = None

    async def load(self, app, connection):
        if "slow" in app.url:
            await asyncio.sleep(5)
        if "broken" in app.url or not app.url.startswith("http"):
            raise Event("error.badfetch")
        self.app, self.connection = app, connection

    def start(self):
        self.started += 1

    def media_changed(self, media):
        self.media += [(each["direction"], each["format"][0]["name"]) for each in media]

    async def say(self, text):
        self.said.append(text)

    def fail(self, cause=""):
        self.said.append("sorry")
        self.line.hang_up({})

    def caller_left(self, cause="", message=""):
        if self.left is None:
            self.left, self.message = cause, message

    async def open_leg(self, host):
        self.legs.append(Stream(20002))
        return self.legs[-1]


class Calls(list):
    full = False
    refused = 0

    async def open(self, host, line, call_id=None):
        if self.full:
            raise Full("the server is at capacity")
        self.append(Call(len(self), line))
        return self[-1]
