"""Session timers (RFC 4028). We keep whatever interval the peer or a proxy asks for."""

from __future__ import annotations

from collections.abc import Callable

from vxml_engine.sip.headers import number, parameters
from vxml_engine.sip.message import Request, Response
from vxml_engine.sip.transaction import Schedule, Timer

MIN_SE = 90


def too_brief(request: Request) -> bool:
    """Whether to refuse with 422, which only a peer that knows the extension would understand."""
    interval = number(request.get("session-expires"))
    return interval is not None and interval < MIN_SE and "timer" in request.tokens("supported")


class SessionTimer:
    def __init__(self, schedule: Schedule, refresh: Callable[[], None], expire: Callable[[], None]) -> None:
        self._schedule = schedule
        self._refresh = refresh
        self._expire = expire
        self._interval = 0
        self._timer: Timer | None = None

    def answer(self, request: Request) -> list[tuple[str, str]]:
        """Section 9: restart for an INVITE or UPDATE that we accept, and give the fields of its 2xx."""
        value = request.get("session-expires")
        supported = "timer" in request.tokens("supported") | request.tokens("require")
        ours = not supported or parameters(value).get("refresher", "").lower() == "uas"
        self._restart(number(value), ours)
        if not self._interval:
            return []
        fields = [("Session-Expires", f"{self._interval};refresher={'uas' if ours else 'uac'}")]
        return [*fields, ("Require", "timer")] if supported else fields

    def answered(self, response: Response) -> None:
        """Section 7.2: restart for the response to our INVITE or UPDATE."""
        if value := response.get("session-expires"):
            self._restart(number(value), parameters(value).get("refresher", "").lower() != "uas")
        else:
            self._restart(self._interval, True)

    def fields(self) -> list[tuple[str, str]]:
        """For a refresh of ours."""
        return [("Session-Expires", f"{self._interval};refresher=uac")]

    def stop(self) -> None:
        self._cancel()
        self._refresh = self._expire = lambda: None  # They point back at the session.

    def _cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _restart(self, interval: int | None, ours: bool) -> None:
        self._cancel()
        self._interval = max(interval, MIN_SE) if interval else 0
        if self._interval and ours:
            self._timer = self._schedule(self._interval / 2, self._refresh)
        elif self._interval:  # Section 10.
            self._timer = self._schedule(self._interval - min(32, self._interval / 3), self._expire)
