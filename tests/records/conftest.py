from contextlib import closing

import pytest

from tests.support.postgres import postgres  # noqa: F401
from vxml_engine.records.database import Database
from vxml_engine.records.history import History
from vxml_engine.records.recorder import Recorder
from vxml_engine.records.settings import RecordsSettings


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'records.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(url):
    with closing(Database(url)) as database:
        yield database


@pytest.fixture
def history(database):
    return History(database)


@pytest.fixture
def new_recorder(tmp_path):
    recorders = []

    def new(database, node="one", **settings):
        recorders.append(Recorder(database, tmp_path / node, RecordsSettings(**settings), node))
        return recorders[-1]

    yield new
    for recorder in recorders:
        recorder.close(30)
