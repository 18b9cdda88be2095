"""The recorder's work on the database, a round at a time: records, live calls and housekeeping."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

from vxml_engine.records.database import Database
from vxml_engine.records.idempotency import IdempotencyKeys
from vxml_engine.records.live import Lease, record_lost_calls
from vxml_engine.records.settings import RecordsSettings
from vxml_engine.records.spool import Spool
from vxml_engine.records.store import purge, store

log = logging.getLogger(__name__)

FILES_A_ROUND = 20
TIDY_INTERVAL = 600
DAY = 86400


class Writer:
    def __init__(
        self,
        database: Database,
        spool: Spool,
        settings: RecordsSettings,
        live: Callable[[], Mapping[str, dict[str, Any]]],
    ) -> None:
        self._database = database
        self._spool = spool
        self._settings = settings
        self._live = live
        self._lease = Lease(database, settings.node_timeout)
        self._next_search = self._next_tidy = 0.0
        self.reachable = True
        self.has_stale_calls = False
        """A record was dropped, so nothing will take its call off the live list."""

    def round(self) -> bool:
        """Do what is due, and say whether more is. Whatever fails is tried again in a later round."""
        try:
            if self.has_stale_calls:
                self._lease.release()
                self.has_stale_calls = False
            self._lease.publish(self._live())
            more = self._store()
            if not more:
                self._search_for_dead_nodes()
            more |= self._tidy()
        except Exception as error:
            if self.reachable:
                log.error("call records wait on disk, as the database fails: %s", error)
            self.reachable = False
            # The other nodes were cut off too, and need time to renew their leases.
            self._next_search = time.monotonic() + self._settings.node_timeout
            return False
        if not self.reachable:
            log.info("the database is back")
        self.reachable = True
        return more

    def finish(self) -> None:
        try:
            while self._store():
                pass
            self._lease.release()
        except OSError as error:
            log.error("call records stay on disk until the next start: %s", error)

    def _store(self) -> bool:
        paths = self._spool.oldest(FILES_A_ROUND)
        store(self._database, [record for path in paths for record in self._spool.read(path)])
        for path in paths:
            self._spool.remove(path)
        return len(paths) == FILES_A_ROUND

    def _search_for_dead_nodes(self) -> None:
        if time.monotonic() >= self._next_search:
            record_lost_calls(self._database)
            self._next_search = time.monotonic() + self._settings.node_timeout / 5

    def _tidy(self) -> bool:
        if time.monotonic() < self._next_tidy:
            return False
        if (days := self._settings.retention_days) and purge(self._database, time.time() - days * DAY):
            return True
        IdempotencyKeys(self._database).purge()
        self._database.analyze()
        self._next_tidy = time.monotonic() + TIDY_INTERVAL
        return False
