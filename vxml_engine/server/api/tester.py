"""A WebSocket that carries one call's trace, unmasked, to the person who is making that call.

A socket is given a call by making it, or by a secret ticket that the call presents. Never by the call's id.
"""

from __future__ import annotations

import asyncio
import json
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import fields
from typing import Any

from aiohttp import WSMsgType, web

from vxml_engine.events import Location
from vxml_engine.interpreter.trace import Ended, TraceEvent
from vxml_engine.server.api.errors import refusal_for
from vxml_engine.server.call import Call
from vxml_engine.server.calls import Observer
from vxml_engine.simulator.protocol import to_json

PROTOCOL = "vxml"
TICKET_HEADER = "X-Vxml-Trace"
HEARTBEAT_SECONDS = 20.0
CLOSING_SECONDS = 5.0
MAX_MESSAGE = 64 * 1024
MAX_UNSENT = 10_000


class Tester:
    def __init__(self) -> None:
        self.socket = web.WebSocketResponse(
            protocols=[PROTOCOL], heartbeat=HEARTBEAT_SECONDS, max_msg_size=MAX_MESSAGE, compress=False
        )
        self.call: Call | None = None
        self._unsent = asyncio.Queue[dict[str, Any] | None]()
        self._ending: dict[str, Any] = {"event": "end", "value": None, "error": None}

    @asynccontextmanager
    async def talking(self, request: web.Request) -> AsyncIterator[None]:
        """An exception inside becomes the socket's last message."""
        await self.socket.prepare(request)
        sending = asyncio.create_task(self._keep_sending())
        try:
            yield
        except Exception as error:
            self.refuse(error)
        finally:
            self.close()
            await asyncio.wait([sending], timeout=CLOSING_SECONDS)
            sending.cancel()

    async def lines(self) -> AsyncIterator[str]:
        async for message in self.socket:
            if message.type == WSMsgType.TEXT:
                yield message.data

    def follow(self, call: Call) -> None:
        """The socket closes once the call is over."""
        self.call, call.on_finish = call, self._finished
        call.testers.append(self._traced)
        self.send({"event": "call", "id": call.id})

    def send(self, message: dict[str, Any]) -> None:
        if self._unsent.qsize() < MAX_UNSENT:
            self._unsent.put_nowait(message)
        elif self._unsent.qsize() == MAX_UNSENT:  # Nobody is reading.
            self.close()

    def refuse(self, error: Exception) -> None:
        self.send({"event": "error", "message": str(refusal_for(error))})

    def close(self) -> None:
        self._unsent.put_nowait(None)

    def _traced(self, event: TraceEvent) -> None:
        if isinstance(event, Ended):
            self._ending = _as_json(event)
        else:
            self.send(_as_json(event))

    def _finished(self, reason: str) -> None:
        self.send(self._ending | {"reason": reason})
        self.close()

    async def _keep_sending(self) -> None:
        with suppress(ConnectionError):
            while message := await self._unsent.get():
                await self.socket.send_str(json.dumps(message, default=str))
        await self.socket.close()


class Tickets(Observer):
    """Gives a tester the SIP call whose INVITE bears its ticket."""

    def __init__(self) -> None:
        self.waiting: dict[str, Tester] = {}

    def issue(self, tester: Tester) -> str:
        self.waiting[ticket := secrets.token_urlsafe()] = tester
        return ticket

    def began(self, call: Call) -> None:
        if self.waiting:
            ticket = call.connection.details.get("headers", {}).get(TICKET_HEADER.lower())
            if tester := self.waiting.pop(ticket, None):
                tester.follow(call)


def _as_json(event: TraceEvent) -> dict[str, Any]:
    """The simulator's object, or else the event's own fields."""
    if line := to_json(event):
        return line
    values = {each.name: getattr(event, each.name) for each in fields(event) if "outline" not in each.name}
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", type(event).__name__).lower()
    return {"event": name} | {
        key: str(value) if isinstance(value, Location) else value for key, value in values.items()
    }
