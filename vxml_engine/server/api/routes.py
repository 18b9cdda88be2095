"""Routes. A handler's annotations validate its requests and replies, and make its OpenAPI description.

A handler takes an `Ask`, the variables of its path, and perhaps a `query` and a `body`, which are models.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

from aiohttp import web
from pydantic import BaseModel, TypeAdapter

from vxml_engine.interpreter.settings import App
from vxml_engine.server.api.access import Role
from vxml_engine.server.api.errors import Refusal

if TYPE_CHECKING:
    from vxml_engine.server.server import Server

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])
BODY_SECONDS = 30.0


@dataclass(frozen=True, slots=True)
class Ask:
    server: Server
    request: web.Request
    role: Role
    threads: Executor

    @property
    def actor(self) -> str:
        """Who made a change, for the log of changes."""
        return f"{self.role}@{self.request.remote}"

    async def blocking(self, function: Callable[..., T], *args: Any) -> T:
        """The API has threads of its own, so that a slow database leaves SIP's name look-ups theirs."""
        return await asyncio.get_running_loop().run_in_executor(self.threads, function, *args)

    async def read(self) -> bytes:
        return await asyncio.wait_for(self.request.read(), BODY_SECONDS)

    def app(self, name: str) -> App:
        if app := self.server.apps.get(name):
            return app
        raise Refusal(404, f"no app named {name} is being served")


@dataclass
class Route:
    method: str
    path: str
    role: Role
    handler: Callable[..., Awaitable[Any]]
    status: int = 200
    media_types: tuple[str, ...] = ()
    """Those of a reply that is not a model."""
    openapi: dict[str, Any] = field(default_factory=dict)
    """What the annotations cannot say."""

    @cached_property
    def types(self) -> dict[str, TypeAdapter[Any]]:
        hints = get_type_hints(self.handler, include_extras=True)
        streamed = isinstance(hints["return"], type) and issubclass(hints["return"], web.StreamResponse)
        skipped = ("ask", "return") if streamed else ("ask",)
        return {name: TypeAdapter(hint) for name, hint in hints.items() if name not in skipped}

    async def answer(self, ask: Ask) -> web.StreamResponse:
        given: dict[str, Any] = {**ask.request.match_info}
        if "query" in self.types:
            given["query"] = {name: value for name, value in ask.request.query.items() if value}
        arguments = {name: self.types[name].validate_python(value) for name, value in given.items()}
        if "body" in self.types:
            arguments["body"] = self.types["body"].validate_json(await ask.read())
        reply: BaseModel | web.StreamResponse | None = await self.handler(ask, **arguments)
        if isinstance(reply, BaseModel):
            return web.json_response(reply.model_dump(), status=self.status)
        return web.Response(status=self.status) if reply is None else reply


class Routes(list[Route]):
    def add(self, method: str, path: str, role: Role, **options: Any) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(method, path, role, handler, **options))
            return handler

        return register
