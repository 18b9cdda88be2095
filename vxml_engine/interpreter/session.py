"""One call of one app, from its first fetch to the end of its trace."""

from __future__ import annotations

import json
import logging
import traceback
from datetime import datetime
from typing import Any

from vxml_engine.document.dialects import old_session_variables
from vxml_engine.events import Event, Fatal, Location
from vxml_engine.fetch.fetcher import Fetcher
from vxml_engine.fetch.policy import Policy
from vxml_engine.fetch.resource import Network
from vxml_engine.interpreter.caller import Caller
from vxml_engine.interpreter.catching import outline_cause
from vxml_engine.interpreter.channel import Channel, Connection, Recording
from vxml_engine.interpreter.context import Context
from vxml_engine.interpreter.frame import Exit, Frame
from vxml_engine.interpreter.limits import Budget
from vxml_engine.interpreter.messages import DEFAULT_LANGUAGE, message
from vxml_engine.interpreter.settings import App
from vxml_engine.interpreter.trace import Ended, Reason, Tracer, outline_event, outline_url
from vxml_engine.script.scope import Realm

_log = logging.getLogger(__name__)


def fetcher_for(app: App, kind: type[Fetcher] = Fetcher) -> Fetcher:
    network = Network(app.ca_file, app.client_certificate, app.client_key, app.proxy)
    return kind(Policy(app.url, app.allow_hosts, app.rewrites), network)


class Session:
    def __init__(
        self,
        app: App,
        channel: Channel,
        trace: Tracer,
        connection: Connection | None = None,
        *,
        fetcher: Fetcher | None = None,
        now: datetime | None = None,
    ) -> None:
        """`now` is the date that scripts and grammars see, where it is not to be today's."""
        self.app = app
        self.trace = trace
        self.connection = connection = connection or Connection()
        self.fetcher = fetcher or fetcher_for(app)
        self.now = now
        old = old_session_variables(
            connection.remote_uri, connection.local_uri, connection.id, connection.aai
        )
        # An app from another platform may well have an `id` of its own.
        self.realm = Realm({**old, "connection": _connection(connection), **app.session}, now, qualified=old)
        self.budget = Budget(self.realm)
        self.caller = Caller(channel, trace, self.budget)
        self.recordings: list[Recording] = []
        self.language = DEFAULT_LANGUAGE
        self.frame: Frame | None = None
        """The form item last visited, for tools that show variables."""

    async def run(self) -> Ended:
        """Run the app to its end. Whatever happens, the caller is released and `Ended` is traced last."""
        ending = Exit()
        reason: Reason = "hangup"  # If this task is cancelled.
        try:
            ending = await self._interpret()
            if ending.uncaught:
                self.caller.say(message("error", self.language), bargein=False)
            # Settled now: a caller need not stay for the goodbye or the apology.
            reason = self.caller.released or ("error" if ending.uncaught else "exit")
            await self.caller.release(reason, ending.values or {})
        finally:
            ended = _ended(reason, ending)
            self.frame = None
            self.trace(ended)
        return ended

    async def _interpret(self) -> Exit:
        """A variable that held the ending would make a cycle with its traceback, and keep the realm alive."""
        try:
            await Context(self).start()
        except Exit as exit:
            return Exit(exit.values, exit.uncaught)
        except Event as event:
            return Exit(uncaught=event)
        except Exception as error:  # Its message may quote the caller, so only its place is logged.
            _log.error(
                "%s in the interpreter\n%s",
                type(error).__name__,
                "".join(traceback.format_tb(error.__traceback__)),
            )
            return Exit(uncaught=Fatal("error.internal", f"{type(error).__name__} in the interpreter"))

    def media_changed(self, media: list[dict[str, Any]]) -> None:
        """A SIP call's streams were negotiated again (RFC 5552 section 2.4)."""
        self.realm.operate("media", json.dumps(media))

    def keep(self, recording: Recording) -> dict[str, int]:
        """The ECMAScript value that stands for this recording."""
        self.recordings.append(recording)
        return {"$recording$": len(self.recordings) - 1}

    def recording(self, number: object) -> Recording:
        if not isinstance(number, int) or not 0 <= number < len(self.recordings):
            raise Event("error.semantic", "not a recording")
        return self.recordings[number]


def _connection(connection: Connection) -> dict[str, Any]:
    protocol = {
        "name": connection.protocol,
        "version": connection.version,
        # Apps read SIP's headers unguarded, and must run in the simulator and the browser too.
        "sip": {"headers": {}, "requesturi": {}},
        connection.protocol: connection.details,
    }
    return {
        "local": {"uri": connection.local_uri},
        "remote": {"uri": connection.remote_uri},
        "protocol": protocol,
        "redirect": connection.redirect,
        "originator": connection.originator,
    } | ({} if connection.aai is None else {"aai": connection.aai})


def _ended(reason: Reason, ending: Exit) -> Ended:
    values = {name: value for name, value in (ending.values or {}).items() if name != "__reason"}
    value = values.get("__exit", values or None)
    if not (event := ending.uncaught):
        return Ended(reason, value)
    return Ended(reason, value, event.name, str(event), _outline(event))


def _outline(event: Event) -> str:
    where = event.where and Location(outline_url(event.where.url), event.where.line)
    return str(Event(outline_event(event.name), outline_cause(event), where))
