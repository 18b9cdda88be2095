"""Transactions (RFC 3261 section 17, with RFC 6026's Accepted state). They do no I/O of their own."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import Protocol

from vxml_engine.sip.message import Request, Response

T1 = 0.5
T2 = 4.0
T4 = 5.0
TIMEOUT = 64 * T1


class Timer(Protocol):
    def cancel(self) -> None: ...


Schedule = Callable[[float, Callable[[], None]], Timer]


class State(Enum):
    TRYING = auto()  # "Calling", for an INVITE.
    PROCEEDING = auto()
    ACCEPTED = auto()
    COMPLETED = auto()
    CONFIRMED = auto()
    TERMINATED = auto()


class Transaction:
    """Every state has at most two timers: one that retransmits, and one that ends the state."""

    def __init__(
        self, send: Callable[[bytes], None], reliable: bool, schedule: Schedule, forget: Callable[[], object]
    ) -> None:
        self.state = State.TRYING
        self._send = send
        self._reliable = reliable
        self._schedule = schedule
        self._forget = forget
        self._data = b""
        self._retransmission: Timer | None = None
        self._deadline: Timer | None = None

    def terminate(self) -> None:
        self._enter(State.TERMINATED)
        self._forget()

    def _enter(
        self, state: State, timeout: float | None = None, then: Callable[[], None] | None = None
    ) -> None:
        self.state = state
        for timer in (self._retransmission, self._deadline):
            if timer:
                timer.cancel()
        self._retransmission = None
        self._deadline = None if timeout is None else self._schedule(timeout, then or self.terminate)

    def _linger(self, state: State, seconds: float) -> None:
        """Stay only to absorb retransmissions, which a reliable transport does not have."""
        self._enter(state, 0 if self._reliable else seconds)

    def _retransmit(self, interval: float, longest: float) -> None:
        def fire() -> None:
            self._send(self._data)
            self._retransmit(
                longest if self.state is State.PROCEEDING else min(2 * interval, longest), longest
            )

        self._retransmission = self._schedule(interval, fire)


class ClientTransaction(Transaction):
    def start(self, request: Request, deliver: Callable[[Response | None], None]) -> None:
        """`deliver` gets each response that the user agent must see, or None on a timeout."""
        self.request = request
        self._deliver = deliver
        self._data = bytes(request)
        self._enter(State.TRYING, TIMEOUT, self._time_out)  # Timers B and F.
        if not self._reliable:
            self._retransmit(T1, TIMEOUT if request.method == "INVITE" else T2)  # Timers A and E.
        self._send(self._data)

    def receive(self, response: Response) -> None:
        invite = self.request.method == "INVITE"
        match self.state, response.status // 100:
            case State.TRYING, 1 if invite:
                self._enter(State.PROCEEDING)
            case State.TRYING | State.PROCEEDING, 1:
                self.state = State.PROCEEDING
            case State.TRYING | State.PROCEEDING, 2 if invite:
                self._enter(State.ACCEPTED, TIMEOUT)  # Timer M.
            case State.TRYING | State.PROCEEDING, _ if invite:
                self._data = bytes(self.companion("ACK", response.get("to")))
                self._send(self._data)
                self._linger(State.COMPLETED, TIMEOUT)  # Timer D.
            case State.TRYING | State.PROCEEDING, _:
                self._linger(State.COMPLETED, T4)  # Timer K.
            case State.ACCEPTED, 2:
                pass  # The user agent acknowledges every 2xx itself.
            case State.COMPLETED, 3 | 4 | 5 | 6 if invite:
                return self._send(self._data)
            case _:
                return None
        return self._deliver(response)

    def expect_end(self) -> None:
        """A ringing INVITE has no deadline of its own: give it one, as after a CANCEL (section 9.1)."""
        if self.state is State.PROCEEDING:
            self._enter(State.PROCEEDING, TIMEOUT, self._time_out)

    def companion(self, method: str, to: str) -> Request:
        """The CANCEL, or the ACK of a refusal, which go hop by hop with the INVITE's own branch."""
        kept = ("Via", "Max-Forwards", "Route", "From", "Call-ID")
        fields = [field for field in self.request.fields if field[0] in kept]
        cseq = f"{self.request.cseq.number} {method}"
        return Request(method, self.request.target, [*fields, ("To", to), ("CSeq", cseq)])

    def terminate(self) -> None:
        super().terminate()
        self._deliver = lambda response: None  # It points back at us.

    def _time_out(self) -> None:
        deliver = self._deliver
        self.terminate()
        deliver(None)


class ServerTransaction(Transaction):
    on_cancel: Callable[[], None] | None = None
    on_no_ack: Callable[[], None] | None = None
    on_settled: Callable[[], None] | None = None
    """Called once, when the ACK has come or never will."""

    def terminate(self) -> None:
        super().terminate()
        self._settle()

    def respond(self, response: Response, invite: bool) -> None:
        if self.state not in (State.TRYING, State.PROCEEDING):
            return
        self._data = bytes(response)
        match response.status // 100:
            case 1:
                self.state = State.PROCEEDING
            case 2 if invite:
                # Section 13.3.1.4: a later hop may be lossy, so a 2xx is repeated on any transport.
                self._enter(State.ACCEPTED, TIMEOUT, self._time_out)  # Timer L.
                self._retransmit(T1, T2)
            case _ if invite:
                self._enter(State.COMPLETED, TIMEOUT)  # Timer H.
                if not self._reliable:
                    self._retransmit(T1, T2)  # Timer G.
            case _:
                self._linger(State.COMPLETED, TIMEOUT)  # Timer J.
        if response.status >= 200:
            self.on_cancel = None
        self._send(self._data)

    def repeated(self) -> None:
        """The request came again."""
        if self.state in (State.PROCEEDING, State.ACCEPTED, State.COMPLETED):
            self._send(self._data)

    def acknowledged(self) -> None:
        match self.state:
            case State.COMPLETED:
                self._linger(State.CONFIRMED, T4)  # Timer I.
            case State.ACCEPTED:
                self._enter(State.CONFIRMED, TIMEOUT)  # A late copy of the INVITE must start no new call.
            case _:
                return
        self._data, self.on_no_ack = b"", None
        self._settle()

    def _settle(self) -> None:
        if settled := self.on_settled:
            self.on_settled = None
            settled()

    def _time_out(self) -> None:
        self.terminate()
        if self.on_no_ack:
            self.on_no_ack()
