"""Deployed apps: numbered versions that never change, of which one is active.

Each change is one transaction, with its entry in the log of changes. It begins by writing the app's
row, so that changes to one app take turns.
"""

from __future__ import annotations

import hashlib
import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, and_, select, update

from vxml_engine.records.call import MAX_TEXT, clean
from vxml_engine.records.changes import note
from vxml_engine.records.database import Database
from vxml_engine.records.tables import apps, versions


class NotFound(LookupError):
    """There is no such app or version."""


@dataclass(frozen=True, slots=True)
class Version:
    app: str
    version: int
    created: float
    actor: str
    replaced: int | None
    """The version that was active before it, and that a rollback returns to."""
    url: str | None
    sha256: str | None
    """Of the archive, where it is one and not a URL."""


_VERSIONS = select(*(column for column in versions.c if column.name != "archive"))


class Deployments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def active(self) -> dict[str, Version]:
        """What to serve. It reads no archive, so a node can poll it and compare, to notice any change."""
        query = _VERSIONS.join(apps, and_(apps.c.name == versions.c.app, apps.c.active == versions.c.version))
        with self._database.transaction() as connection:
            return {row.app: Version(*row) for row in connection.execute(query.order_by(apps.c.name))}

    def versions(self, app: str) -> list[Version]:
        """Newest first."""
        query = _VERSIONS.where(versions.c.app == clean(app)).order_by(versions.c.version.desc())
        with self._database.transaction() as connection:
            return [Version(*row) for row in connection.execute(query)]

    def archive(self, app: str, version: int) -> bytes:
        with self._database.transaction() as connection:
            archive: bytes | None = connection.scalar(select(versions.c.archive).where(_is(app, version)))
        if archive is None:
            raise NotFound(f"{app} has no archive as version {version}")
        return archive

    def deploy(self, app: str, source: bytes | str, actor: str) -> Version:
        """Store an archive's bytes, or a URL, as the app's next version, and make that active."""
        if not app or app != clean(app):
            raise ValueError(f"an app's name is from 1 to {MAX_TEXT} printable characters")
        content: dict[str, str | bytes] = (
            {"url": source}
            if isinstance(source, str)
            else {"archive": source, "sha256": hashlib.sha256(source).hexdigest()}
        )
        count = (
            self._database.insert(apps)
            .values(name=app, latest=1)
            .on_conflict_do_update(index_elements=["name"], set_={"latest": apps.c.latest + 1})
        )
        with self._database.transaction() as connection:
            version, active = connection.execute(count.returning(apps.c.latest, apps.c.active)).one()
            row = {"app": app, "version": version, "created": time.time(), "actor": clean(actor)}
            connection.execute(versions.insert(), {**row, **content, "replaced": active})
            return _switch(connection, app, version, actor, "deploy")

    def activate(self, app: str, version: int, actor: str) -> Version:
        with self._database.transaction() as connection:
            if (active := _lock(connection, app)) != version:
                connection.execute(update(versions).where(_is(app, version)).values(replaced=active))
            return _switch(connection, app, version, actor, "activate")

    def roll_back(self, app: str, actor: str) -> Version:
        """Return to the version that the active one replaced."""
        with self._database.transaction() as connection:
            active = _lock(connection, app)
            earlier = connection.scalar(select(versions.c.replaced).where(_is(app, active or 0)))
            if earlier is None:
                raise NotFound(f"{app} has no earlier version to return to")
            return _switch(connection, app, earlier, actor, "rollback")

    def remove(self, app: str, actor: str) -> None:
        """Stop serving the app. Its versions stay, and can be activated again."""
        with self._database.transaction() as connection:
            _lock(connection, app)
            connection.execute(update(apps).where(apps.c.name == app).values(active=None))
            note(connection, actor, "remove", app)


def _is(app: str, version: int) -> ColumnElement[bool]:
    if not 0 <= version < 2**31:
        raise NotFound(f"{app} has no version {version}")
    return and_(versions.c.app == clean(app), versions.c.version == version)


def _lock(connection: Connection, app: str) -> int | None:
    """Take the app's turn, and return its active version."""
    touch = update(apps).where(apps.c.name == clean(app)).values(latest=apps.c.latest)
    if (row := connection.execute(touch.returning(apps.c.active)).first()) is None:
        raise NotFound(f"no app named {app} has been deployed")
    active: int | None = row.active
    return active


def _switch(connection: Connection, app: str, version: int, actor: str, action: str) -> Version:
    if (row := connection.execute(_VERSIONS.where(_is(app, version))).first()) is None:
        raise NotFound(f"{app} has no version {version}")
    connection.execute(update(apps).where(apps.c.name == app).values(active=version))
    note(connection, actor, action, app, f"version {version}")
    return Version(*row)
