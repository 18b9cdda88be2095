"""The database, SQLite or PostgreSQL: connections, migrations, and all that differs between the two.

Everything that takes a `Database` blocks: from an event loop, call it through `asyncio.to_thread`.
"""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Double, Engine, Table, create_engine, event, exc, literal_column
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import make_url

from vxml_engine.records.call import clean

FILE = "records.db"
LOCK_TIMEOUT = 10
ENCODINGS = ("UTF8", "SQL_ASCII")
MIGRATION_LOCK = int.from_bytes(b"vxml")
POSTGRESQL_OPTIONS = {
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "tcp_user_timeout": "10000",
}

_alembic = threading.Lock()  # Alembic keeps its state in globals.


class DatabaseError(OSError):
    """The database cannot be used. The message holds no password and no stored value."""


class Unreachable(DatabaseError):
    """The database is down, locked or full, so a later try may work."""


class Database:
    def __init__(self, url: str | None, data: Path = Path()) -> None:
        """Without a URL, the database is a file in the folder `data`. Nothing is opened yet."""
        address = _address(url) if url else URL.create("sqlite", database=str(data / FILE))
        self.file = Path(str(address.database)) if address.drivername == "sqlite" else None
        self.name = str(self.file or address.set(query={}, drivername="postgresql"))
        self.engine = _engine(address)
        # Nodes' clocks may differ, so leases go by the database's.
        clock = "(julianday('now') - 2440587.5) * 86400" if self.file else "date_part('epoch', now())"
        self.now = literal_column(f"({clock})", Double)
        self._migrated = False

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Commit on leaving. One that both reads and writes must write first, to take its lock."""
        if not self._migrated:
            self.migrate()
        with self._errors(), self.engine.begin() as connection:
            yield connection

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that can have an ON CONFLICT clause."""
        return sqlite.insert(table) if self.file else postgresql.insert(table)

    def migrate(self) -> None:
        """Bring the tables up to date, in one transaction. Nodes that start together take turns."""
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        if self.file and not self.file.exists():  # Callers' numbers are for the owner's eyes.
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.file.touch(mode=0o600)
        with _alembic, self._errors(), self.engine.begin() as connection:
            lock = "BEGIN IMMEDIATE" if self.file else f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"
            connection.exec_driver_sql(lock)
            # In a narrower encoding, one caller's name could fail every batch that held it.
            if not self.file and connection.exec_driver_sql("SHOW server_encoding").scalar() not in ENCODINGS:
                raise DatabaseError(f"{self.name} must be created with the encoding UTF8")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "vxml_engine.records:migrations")
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise DatabaseError(f"{self.name} belongs to a later vxml-engine: {error}") from error
        self._migrated = True

    def analyze(self) -> None:
        """Give SQLite the statistics that it chooses indexes by. PostgreSQL gathers its own."""
        if self.file:
            with self.transaction() as connection:
                connection.exec_driver_sql("PRAGMA analysis_limit = 10000")
                connection.exec_driver_sql("ANALYZE calls")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (exc.DBAPIError, exc.TimeoutError) as error:
            passing = isinstance(error, exc.OperationalError | exc.TimeoutError)
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise (Unreachable if passing else DatabaseError)(f"{self.name}: {clean(cause)}") from error


def _address(url: str) -> URL:
    try:
        address = make_url(url)
    except (exc.ArgumentError, ValueError):
        address = URL.create("unknown")
    if address.get_backend_name() in ("postgres", "postgresql"):
        return address.set(drivername="postgresql+psycopg", query={**POSTGRESQL_OPTIONS, **address.query})
    if address.drivername == "sqlite" and address.database not in (None, "", ":memory:"):
        return address
    raise DatabaseError("the database URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE")


def _engine(address: URL) -> Engine:
    if address.drivername == "sqlite":
        engine = create_engine(address, hide_parameters=True, connect_args={"timeout": LOCK_TIMEOUT})
        event.listen(engine, "connect", _set_up_sqlite)
        return engine
    try:
        return create_engine(address, hide_parameters=True, pool_pre_ping=True, pool_timeout=LOCK_TIMEOUT)
    except ImportError as error:
        raise DatabaseError("PostgreSQL needs a driver: uv sync --extra postgresql") from error


def _set_up_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    deadline = time.monotonic() + LOCK_TIMEOUT
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            # SQLite does not wait for this lock when two processes both find a new file.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
