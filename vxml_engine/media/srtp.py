"""SRTP (RFC 3711), by libsrtp."""

from __future__ import annotations

from pylibsrtp import Policy, Session

from vxml_engine.media.parameters import SrtpKeys

_PROFILES = {
    "AES_CM_128_HMAC_SHA1_80": Policy.SRTP_PROFILE_AES128_CM_SHA1_80,
    "AES_CM_128_HMAC_SHA1_32": Policy.SRTP_PROFILE_AES128_CM_SHA1_32,
}


class Srtp:
    """A direction whose key is as `before` keeps its session: the peer counts on its rollover counter."""

    def __init__(self, keys: SrtpKeys, before: Srtp | None) -> None:
        self.keys = keys
        self.outbound: Session
        self.inbound: Session
        if before and (before.keys.suite, before.keys.local) == (keys.suite, keys.local):
            self.outbound = before.outbound
        else:
            self.outbound = self._session(keys.local, Policy.SSRC_ANY_OUTBOUND)
        if before and (before.keys.suite, before.keys.remote) == (keys.suite, keys.remote):
            self.inbound = before.inbound
        else:
            self.inbound = self._session(keys.remote, Policy.SSRC_ANY_INBOUND)

    def _session(self, key: bytes, direction: int) -> Session:
        return Session(Policy(key=key, ssrc_type=direction, srtp_profile=_PROFILES[self.keys.suite]))
