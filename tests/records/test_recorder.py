import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tests.support.records import eventually, record
from vxml_engine.interpreter import trace
from vxml_engine.records import recorder as recorder_module
from vxml_engine.records import store as store_module
from vxml_engine.records.call import Call
from vxml_engine.records.database import Database, Unreachable
from vxml_engine.records.history import Filter, History
from vxml_engine.records.live import Lease, live, record_lost_calls
from vxml_engine.records.spool import Spool
from vxml_engine.records.store import store

DOOMED_NODE = """
import sys, time
from pathlib import Path
from vxml_engine.records.call import Call
from vxml_engine.records.database import Database
from vxml_engine.records.recorder import Recorder
from vxml_engine.records.settings import RecordsSettings
database = Database(sys.argv[1])
recorder = Recorder(database, Path(sys.argv[2]), RecordsSettings(node_timeout=0.5), "one")
recorder.begin(Call("talking", "bank"))
recorder.begin(Call("finished", "bank"))
input()
recorder.end("finished", "exit")
while not recorder.status().waiting:
    time.sleep(0.01)
print(flush=True)
input()
"""


def reasons(database):
    return {call["id"]: call["reason"] for call in History(database).all(Filter())}


def make_calls(recorder, names):
    for name in names:
        recorder.begin(Call(str(name), "bank"))
        recorder.end(str(name), "exit")


def test_a_call_is_live_and_then_has_one_record(database, history, new_recorder):
    recorder = new_recorder(database, retention_days=0)
    recorder.begin(Call("a", "bank", 3, "outbound", "sip", "sip:bank@x", "tel:+15550100", started=1000.0))
    recorder.add("a", trace.Heard("login", "pin", "match", "dtmf", 1.0, "4711"), at=1002.5)
    eventually(lambda: live(database)[1] == 1)
    assert live(database)[0][0]["callee"] == "+15550100"
    assert recorder.events("a")[0]["utterance"] == "***"

    recorder.add("a", trace.Ended("error", error="error.badfetch"), at=1003)
    recorder.end("a", at=1004)
    recorder.end("a", "admin")
    recorder.add("a", trace.Ended("exit"))
    call = eventually(lambda: history.call("a"))
    assert [(event["at"], event["event"]) for event in call.pop("events")] == [(2.5, "heard"), (3, "ended")]
    assert call == {
        "id": "a",
        "node": "one",
        "app": "bank",
        "version": 3,
        "direction": "outbound",
        "protocol": "sip",
        "caller": "bank",
        "callee": "+15550100",
        "started": "1970-01-01T00:16:40.000Z",
        "duration": 4,
        "turns": 1,
        "reason": "error",
        "error": "error.badfetch",
    }
    assert live(database) == ([], 0)


def test_closing_stores_everything_whatever_the_callers_sent(database, new_recorder):
    recorder = new_recorder(database)
    make_calls(recorder, range(300))
    recorder.begin(Call("odd", "bank", caller="sip:\x00\ud800" + "é" * 10_000))
    recorder.add("odd", trace.Logged("\x00\ud800", safe=True))
    recorder.close(30)
    assert reasons(database) == {**{str(n): "exit" for n in range(300)}, "odd": "shutdown"}
    assert recorder.status() == (0, 0, 0, True)


def test_storing_again_changes_nothing(database):
    store(database, [record("a"), record("a", reason="hangup")])
    store(database, [record("a", reason="error")])
    assert reasons(database) == {"a": "exit"}


def test_an_outage_of_postgresql_loses_no_record(postgres, new_recorder):
    with closing(Database(postgres.new_database().replace("vxml@", "vxml:secret@"))) as database:
        recorder = new_recorder(database)
        make_calls(recorder, range(50))
        postgres.stop()
        try:
            make_calls(recorder, range(50, 100))
            eventually(lambda: not recorder.status().reachable)
            with pytest.raises(Unreachable) as raised:
                database.migrate()
            assert "secret" not in str(raised.value)
        finally:
            postgres.start()
        eventually(lambda: len(reasons(database)) == 100)
        recorder.close(30)


def test_past_the_bound_records_are_counted_as_dropped(tmp_path, new_recorder, monkeypatch):
    monkeypatch.setattr(recorder_module, "MAX_IN_MEMORY", 5)
    monkeypatch.setattr(recorder_module, "RETRY_PAUSE", 0.05)
    database = Database(None, tmp_path)
    recorder = new_recorder(database, spool_megabytes=1e-6)
    for name in range(9):
        recorder.begin(Call(str(name), "bank"))
    eventually(lambda: live(database)[1] == 9)
    with closing(sqlite3.connect(database.file, timeout=30)) as blocker:
        blocker.execute("BEGIN IMMEDIATE")
        recorder.end("0", "exit")
        eventually(lambda: recorder.status().waiting)
        for name in range(1, 8):
            recorder.end(str(name), "exit")
    eventually(lambda: len(reasons(database)) == 6)
    assert recorder.status().dropped == 2
    eventually(lambda: [call["id"] for call in live(database)[0]] == ["8"])


def test_a_kill_during_an_outage_leaves_a_record_of_every_call(url, database, tmp_path, new_recorder):
    command = [sys.executable, "-c", DOOMED_NODE, url, tmp_path / "one"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as node:
        eventually(lambda: live(database)[1] == 2)
        with database.transaction() as blocker:
            blocker.exec_driver_sql("BEGIN IMMEDIATE" if database.file else "LOCK TABLE calls")
            node.stdin.write(b"\n")
            node.stdout.readline()
            node.kill()
            node.wait()
    new_recorder(database, "two", node_timeout=0.5)
    eventually(lambda: reasons(database) == {"talking": "node_lost", "finished": "node_lost"})
    assert live(database) == ([], 0)
    new_recorder(database, "one")
    eventually(lambda: reasons(database) == {"talking": "node_lost", "finished": "exit"})


def test_a_node_that_was_taken_for_dead_gets_its_calls_back(database):
    rows = {"a": Call("a", "bank").row("slow")}
    Lease(database, 1000).publish({"b": Call("b", "bank").row("sound")})
    lease = Lease(database, -1)
    lease.publish(rows)
    assert [call["id"] for call in live(database)[0]] == ["b"]
    record_lost_calls(database)
    assert reasons(database) == {"a": "node_lost"}
    lease.publish(rows)
    assert reasons(database) == {}
    record_lost_calls(database)
    assert reasons(database) == {"a": "node_lost"}


def test_a_file_cut_short_gives_up_its_whole_records(tmp_path):
    Spool(tmp_path, 1e6).write([record("a"), record("b")])
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-2])
    assert Spool(tmp_path, 1e6).read(path) == [record("a")]


def test_retention_deletes_old_calls_with_their_timelines(database, new_recorder, monkeypatch):
    monkeypatch.setattr(store_module, "PURGE_BATCH", 2)
    store(database, [record(str(age), started=time.time() - age * 86400) for age in (1, 29, 31, 32, 33, 99)])
    new_recorder(database, retention_days=30)
    eventually(lambda: set(reasons(database)) == {"1", "29"})
    with database.transaction() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM timelines").scalar() == 2
