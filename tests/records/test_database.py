import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from vxml_engine.records.database import Database, DatabaseError
from vxml_engine.records.deployments import Deployments
from vxml_engine.records.tables import metadata

MIGRATE_ON_CUE = """
import sys, alembic.command
from vxml_engine.records.database import Database
database = Database(sys.argv[1])
print(flush=True)
sys.stdin.read()
database.migrate()
"""


def test_migrations_make_the_tables_that_the_code_uses(database):
    with database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_nodes_that_start_together_take_turns(url, database):
    command = [sys.executable, "-c", MIGRATE_ON_CUE, url]
    nodes = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(2)]
    for node in nodes:
        node.stdout.readline()
    for node in nodes:
        node.stdin.close()
    assert [node.wait() for node in nodes] == [0, 0]


def test_a_later_release_s_database_is_refused(database):
    with database.transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(DatabaseError, match="later vxml-engine"):
        database.migrate()


@pytest.mark.parametrize(
    "address", ["mysql://me:secret@localhost/x", "secret", "sqlite://", "postgresql://a:secret"]
)
def test_a_bad_url_is_explained_without_its_password(address):
    with pytest.raises(DatabaseError, match="must be postgresql://") as raised:
        Database(address)
    assert "secret" not in str(raised.value)


def test_postgresql_must_be_able_to_hold_any_text(postgres):
    deployments = Deployments(Database(postgres.new_database("SQL_ASCII")))
    assert deployments.deploy("банк", b"", "admin").app == "банк"
    with pytest.raises(DatabaseError, match="UTF8"):
        Database(postgres.new_database("LATIN1")).migrate()


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "records.db").write_text("notes " * 100)
    with pytest.raises(DatabaseError, match=r"records\.db: file is not a database"):
        Database(None, tmp_path).migrate()
    assert (tmp_path / "records.db").read_text() == "notes " * 100
