"""History pages among a million stored calls, and what recording, export and a report cost.

python -m benchmarks.history [--calls N] [--postgresql]
"""

import argparse
import json
import time
from contextlib import ExitStack, closing
from itertools import islice

from sqlalchemy import text

from benchmarks.harness import run
from tests.support.postgres import Postgres
from tests.support.records import START, entered, travel_calls
from vxml_engine.interpreter import trace
from vxml_engine.records import export
from vxml_engine.records.call import Call
from vxml_engine.records.database import Database
from vxml_engine.records.history import Filter, History
from vxml_engine.records.recorder import Recorder
from vxml_engine.records.report.summary import summarize
from vxml_engine.records.settings import RecordsSettings
from vxml_engine.records.store import store

PAGE_TARGET = 0.1
SAMPLE = 5000

# One app takes most calls, on one number. Some reasons are common, but never for that app.
FILL = """
WITH RECURSIVE numbers(n) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
INSERT INTO calls
SELECT 'id' || (n * 48271 % 2147483647), 'node' || (n % 3),
       CASE WHEN n % 10 < 7 THEN 'bank' ELSE 'app' || (n % 50) END, 1 + n * 10 / {count}, 'inbound', 'sip',
       '+1555' || (n * 7919 % 200003), CASE WHEN n % 10 < 7 THEN '800' ELSE '9' || (n % 50) END,
       {start} - {count} + n, 60, 5,
       CASE WHEN n % 20011 = 0 THEN 'error' WHEN n % 10 > 7 THEN 'transfer'
            WHEN n % 3 = 0 THEN 'hangup' ELSE 'exit' END, NULL
FROM numbers
"""


def pages(database, count):
    with database.transaction() as connection:
        connection.execute(text(FILL.format(count=count, start=START)))
        connection.execute(text("INSERT INTO timelines SELECT id, '[]' FROM calls"))
        if not database.file:
            connection.execute(text("ANALYZE"))
    database.analyze()
    history, middle = History(database), START - count / 2
    filters = [
        {},
        {"app": "bank"},
        {"app": "absent"},
        {"app": "bank", "version": 1},
        {"reason": "error"},
        {"app": "bank", "reason": "transfer"},
        {"app": "bank", "version": 2, "reason": "error"},
        {"app": "bank", "version": 2, "reason": "hangup"},
        {"caller": "+15557919"},
        {"caller": "+15557919", "app": "bank", "reason": "exit", "callee": "800"},
        {"callee": "800"},
        {"callee": "800", "reason": "error"},
        {"callee": "800", "reason": "transfer"},
        {"callee": "800", "app": "app7"},
        {"callee": "97", "app": "bank"},
        {"app": "app7", "since": middle - 86400, "until": middle},
    ]
    worst = 0
    for each in filters:
        seconds = max(
            best(lambda: json.dumps(history.page(Filter(**each), 50, cursor)))  # noqa: B023
            for cursor in (None, f"{middle}_z")
        )
        worst = max(worst, seconds)
        print(f"{seconds * 1000:8.1f} ms  {each}")
    print(f"{best(lambda: history.call('id48271')) * 1000:8.1f} ms  one call's timeline")
    started = time.process_time()
    rows = sum(1 for _ in export.as_csv(islice(history.all(Filter()), 10 * SAMPLE)))
    print(f"export: {rows / (time.process_time() - started):,.0f} CSV rows a CPU-second")
    return worst


def best(action):
    times = []
    for _ in range(3):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def recording(database, folder):
    turn = [
        entered("field", "pin"),
        trace.Prompted("Your balance is 12 dollars. What next?", "Your balance is ***. What next?"),
        trace.Heard("main", "pin", "match", "dtmf", 1.0, "4711", "4711"),
        entered("filled", ""),
    ]
    recorder = Recorder(database, folder, RecordsSettings(retention_days=0))
    time.sleep(2)  # Its housekeeping at the start is no cost of a call.
    process, thread, started = time.process_time(), time.thread_time(), time.monotonic()
    for index in range(1500):
        time.sleep(max(0, started + index / 300 - time.monotonic()))
        recorder.begin(Call(f"new{index}", "bank", caller="sip:+15550100@carrier.test"))
        for event in turn * 5:
            recorder.add(f"new{index}", event)
        recorder.end(f"new{index - 300}", "exit")
    recorder.close()
    print(
        f"recording 300 calls of 20 events a second: {(time.process_time() - process) / 5:.1%} of a core, "
        f"{(time.thread_time() - thread) / 5:.1%} on the caller's thread"
    )


def reporting(database):
    store(database, travel_calls(SAMPLE))
    started = time.process_time()
    summarize(History(database).all(Filter(app="travel"), events=True))
    print(f"report: {SAMPLE / (time.process_time() - started):,.0f} calls a CPU-second")


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--postgresql", action="store_true", help="use a throwaway cluster, not SQLite")
    args = parser.parse_args()
    with ExitStack() as stack:
        url = stack.enter_context(Postgres()).new_database() if args.postgresql else None
        database = stack.enter_context(closing(Database(url, folder)))
        worst = pages(database, args.calls)
        recording(database, folder)
        reporting(database)
    print(f"slowest page among {args.calls:,} calls: {worst * 1000:.1f} ms (target {PAGE_TARGET * 1000:.0f})")
    return worst <= PAGE_TARGET


if __name__ == "__main__":
    run(main)
