"""The main process's handle on an RTP stream in a media worker."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Transfer, TransferOutcome
from vxml_engine.interpreter.prompts import Prompt
from vxml_engine.media.channel import Line
from vxml_engine.media.parameters import RtpParameters
from vxml_engine.server.media_worker import Leg, MediaWorker
from vxml_engine.speech.settings import SpeechSettings
from vxml_engine.workers.pool import Worker


class Full(Exception):
    """No call can be taken now."""


class MediaStream:
    """A caller's stream has the `line` that its Channel acts on; a callee's has none."""

    def __init__(self, worker: Worker, call: str, host: str, line: Line | None = None) -> None:
        self.worker = worker
        self.port = 0
        """For RTP. RTCP has the next."""
        self.on_lost: Callable[[], object] | None = None
        """Called when the far end's packets have stopped, or when the worker has died."""
        self._call, self._host, self._line = call, host, line
        self._parameters: RtpParameters | None = None

    @property
    def closed(self) -> bool:
        return self._leg.closed

    async def open(self) -> MediaStream:
        """Opened again, perhaps in another worker, it takes up its port and parameters."""
        self._leg = self.worker.service.open(MediaWorker.open_leg, self, self._call, self._line is None)
        try:
            self.port = await self._leg.call(Leg.bind, self._host, self.port)
        except BaseException as error:
            self._leg.close()
            if isinstance(error, Event):
                raise Full(error.cause) from None
            raise
        self._leg.on_close = self.lost
        if self._parameters:
            self.configure(self._parameters)
        return self

    def configure(self, parameters: RtpParameters | None) -> None:
        self._parameters = parameters
        self._leg.send(Leg.configure, parameters)

    def press(self, key: str) -> None:
        self._leg.send(Leg.press, key)

    def answered(self) -> None:
        """The callee has answered."""
        self._leg.send(Leg.answered)

    async def play(self, prompt: Prompt, speech: SpeechSettings) -> None:
        await self._leg.call(Leg.play, prompt, speech)

    def close(self, message: str = "") -> None:
        self.on_lost = self._line = None
        if message:
            self._leg.send(Leg.close, message)
        self._leg.close()

    # What the media worker calls.

    def lost(self) -> None:
        if self.on_lost:
            self.on_lost()

    def hang_up(self, values: dict[str, Any]) -> None:
        assert self._line
        self._line.hang_up(values)

    async def transfer(self, request: Transfer) -> TransferOutcome:
        assert self._line
        return await self._line.transfer(request)
