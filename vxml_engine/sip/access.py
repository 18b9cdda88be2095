"""Who may call, and how often."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable
from ipaddress import ip_address

from cachetools import LRUCache, TTLCache

from vxml_engine.sip.digest import Authenticator
from vxml_engine.sip.message import Request
from vxml_engine.sip.settings import SipSettings

MAX_WRONG_PASSWORDS, LOCKOUT_SECONDS = 10, 60

Clock = Callable[[], float]
log = logging.getLogger("vxml.sip")


class Refusal(Exception):
    """A request is answered with this status. `warning` tells the peer's operator why."""

    def __init__(self, status: int, warning: str = "", *fields: tuple[str, str]) -> None:
        super().__init__(warning or status)
        self.status = status
        self.warning = warning
        self.fields = fields


class Rate:
    """A token bucket that holds one second's worth."""

    def __init__(self, per_second: int, clock: Clock) -> None:
        self._per_second = per_second
        self._clock = clock
        self._tokens = float(per_second)
        self._time = clock()

    def check(self) -> None:
        now = self._clock()
        self._tokens = min(self._per_second, self._tokens + (now - self._time) * self._per_second)
        self._time = now
        if self._tokens < 1:
            raise Refusal(503, "too many requests", ("Retry-After", "1"))
        self._tokens -= 1


class Access:
    def __init__(self, settings: SipSettings, clock: Clock) -> None:
        self.trunk_hosts: dict[str, set[str]] = {}
        """The addresses of each trunk, as last resolved."""
        self.pending: Counter[str] = Counter()
        """How many INVITEs from each address await our final response, or the ACK of it."""
        self._settings = settings
        self._clock = clock
        self._rates: LRUCache[str, Rate] = LRUCache(10_000)
        self._wrong: TTLCache[str, int] = TTLCache(10_000, LOCKOUT_SECONDS, clock)
        passwords = {name: password.get_secret_value() for name, password in settings.users.items()}
        self._authenticator = Authenticator(settings.realm, passwords, clock)

    def admits(self, host: str) -> bool:
        """Whether a call from here has any chance."""
        return bool(self._settings.users) or self._trusts(host)

    def check(self, invite: Request, host: str) -> None:
        """Raises the Refusal, if there is one."""
        if not self.admits(host):
            raise Refusal(403, "this address is not in sip.peers")
        if host not in self._rates:
            self._rates[host] = Rate(self._settings.limits.invites_per_second, self._clock)
        self._rates[host].check()
        if self.pending[host] >= self._settings.limits.pending_per_peer:
            raise Refusal(503, "too many calls are being set up", ("Retry-After", "1"))
        if self._trusts(host):
            return
        if (wrong := self._wrong.get(host, 0)) >= MAX_WRONG_PASSWORDS:
            raise Refusal(503, "too many wrong passwords", ("Retry-After", str(LOCKOUT_SECONDS)))
        match self._authenticator.verify(invite, host):
            case "wrong":
                self._wrong[host] = wrong + 1
                if wrong + 1 == MAX_WRONG_PASSWORDS:
                    log.warning("%s gave too many wrong passwords, and is refused for a minute", host)
                raise Refusal(403, "wrong user name or password")
            case "absent" | "stale" as verdict:
                raise Refusal(401, "", self._authenticator.challenge(host, stale=verdict == "stale"))

    def count_pending(self, host: str) -> Callable[[], None]:
        """Gives what takes the call off the count again."""

        def settle() -> None:
            self.pending[host] -= 1
            if not self.pending[host]:
                del self.pending[host]

        self.pending[host] += 1
        return settle

    def _trusts(self, host: str) -> bool:
        if any(host in hosts for hosts in self.trunk_hosts.values()):
            return True
        address, settings = ip_address(host), self._settings
        if settings.peers or settings.users:
            return any(address in network for network in settings.peers)
        return address.is_loopback
