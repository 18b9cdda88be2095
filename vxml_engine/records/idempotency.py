"""Idempotency keys: a request to place a call, repeated on any node, places one call."""

from __future__ import annotations

import hashlib
import hmac
import json
import time
from typing import Any

from sqlalchemy import delete

from vxml_engine.records.database import Database
from vxml_engine.records.tables import idempotency_keys as keys

LIFETIME = 86400


class KeyReused(ValueError):
    """The key was first sent with another request."""


class IdempotencyKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def claim(self, key: str, request: Any, call_id: str) -> str:
        """The id of the call that answers this JSON request. Place the call only if that is `call_id`."""
        # A request may hold a short secret. The key salts its digest, and is itself stored only as a digest.
        digest = hmac.new(json.dumps(key).encode(), json.dumps(request, sort_keys=True).encode(), "sha256")
        claim = (
            self._database.insert(keys)
            .values(key=_digest(key), request=digest.hexdigest(), call=call_id, created=time.time())
            .on_conflict_do_update(index_elements=["key"], set_={"call": keys.c.call})
        )
        with self._database.transaction() as connection:
            first = connection.execute(claim.returning(keys.c.request, keys.c.call)).one()
        if first.request != digest.hexdigest():
            raise KeyReused("this idempotency key was used for a different request")
        return str(first.call)

    def release(self, key: str, call_id: str) -> None:
        """Give up a claim whose call was never placed, so that the client may try again."""
        with self._database.transaction() as connection:
            connection.execute(delete(keys).where(keys.c.key == _digest(key), keys.c.call == call_id))

    def purge(self) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(keys).where(keys.c.created < time.time() - LIFETIME))


def _digest(key: str) -> str:
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()
