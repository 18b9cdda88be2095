"""A client of the HTTP API, and archives to deploy."""

import asyncio
import io
import json
import time
import zipfile
from contextlib import asynccontextmanager

import aiohttp

from tests.support.sip_live import document


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def edition(word):
    """An app that waits for a key, and only then reads the document that says which edition it is."""
    first = """<property name="timeout" value="120s"/><form><field name="key" type="digits?length=1">
        <filled><goto next="last.vxml"/></filled></field></form>"""
    last = f"<form><block><exit expr=\"'{word}'\"/></block></form>"
    return zipped({"index.vxml": document(first), "last.vxml": document(last)})


async def soon(find, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := await find()):
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.05)
    return found


class Api:
    def __init__(self, url, token=None, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = aiohttp.ClientSession(url, headers=headers, **options)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.http.close()

    async def send(self, method, path, expect, **options):
        async with self.http.request(method, path, **options) as response:
            text = await response.text()
            assert response.status == expect, text
            return json.loads(text) if response.content_type == "application/json" else text

    async def get(self, path, expect=200, **options):
        return await self.send("GET", path, expect, **options)

    async def post(self, path, expect=200, **options):
        return await self.send("POST", path, expect, **options)

    async def deploy(self, name, archive, expect=201, **query):
        return await self.post(f"/api/apps/{name}/versions", expect, data=io.BytesIO(archive), params=query)

    async def finished(self, call_id):
        """The call's record, once it is stored."""

        async def stored():
            return call_id in [call["id"] for call in (await self.get("/api/calls?limit=1000"))["calls"]]

        await soon(stored)
        return await self.get(f"/api/calls/{call_id}")

    @asynccontextmanager
    async def socket(self, path, **options):
        async with self.http.ws_connect(path, **options) as socket:
            yield Socket(socket)

    async def chat(self, app, *lines):
        """Every event of a text call in which the caller types these lines."""
        async with self.socket(f"/api/apps/{app}/chat") as chat:
            for line in lines:
                await chat.until("listen")
                await chat.send(line)
            await chat.until("end")
            return chat.events

    async def edition_of(self, app):
        return (await self.chat(app, "/dtmf 1"))[-1]["value"]


class Socket:
    def __init__(self, socket):
        self.socket, self.send, self.events = socket, socket.send_str, []

    @property
    def call_id(self):
        return next(event["id"] for event in self.events if event["event"] == "call")

    async def until(self, kind):
        while True:
            message = await self.socket.receive(60)
            assert message.type == aiohttp.WSMsgType.TEXT, f"no {kind} came after {self.events}"
            self.events.append(event := message.json())
            if event["event"] == kind:
                return event
