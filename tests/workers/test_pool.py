import asyncio
import dataclasses
import subprocess
import sys
import time

import psutil
import pytest

from tests.support.needs import ROOT
from tests.support.served import until
from tests.support.worker_service import Multiplier, Service
from vxml_engine.events import Event
from vxml_engine.workers.address import Client
from vxml_engine.workers.pool import Pool, cores, crowded
from vxml_engine.workers.remote import Gone


@pytest.fixture
async def pool():
    pool = Pool("test", Service, size=2, patience=2)
    await pool.start()
    yield pool
    await pool.stop()
    assert all(worker.process.returncode is not None for worker in pool.workers)


async def test_results_events_and_cancellation_cross(pool):
    service = pool.pick().service
    assert await service.call(Service.add, b"x" * 3_000_000, b=b"y") == b"x" * 3_000_000 + b"y"
    assert await service.call(Service.ask, pool.addresses[1]) == 42
    with pytest.raises(Event, match="no such page"):
        await service.call(Service.refuse)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(service.call(Service.wait), 0.3)
    await service.call(Service.add, 1, 1)
    assert await service.call(Service.noted) == ["cancelled"]


async def test_a_pair_talks_both_ways_in_order_until_closed(pool):
    worker, products = pool.pick(), []
    pair = worker.service.open(Service.begin, products, 3)
    assert pool.pick() is not worker
    for number in range(999):
        pair.send(Multiplier.put, number)
    await pair.call(Multiplier.put, 999)
    assert products == list(range(0, 3000, 3))
    pair.close()
    assert await worker.service.call(Service.noted) == ["closed"]
    assert worker.load == 0


async def test_logs_reach_the_main_process_without_exception_messages(pool, caplog):
    service = pool.pick().service
    with pytest.raises(Event, match="ValueError"):
        await service.call(Service.crash, "pin 4321")
    await service.call(Service.crash_later, "pin 4321")
    await service.call(Service.add, 1, 1)
    await service.call(Service.warn)
    await service.call(Service.add, 1, 1)
    assert caplog.text.count("in crash") == 2
    assert "4321" not in caplog.text
    assert (caplog.records[-1].message, caplog.records[-1].call) == ("3 left", "abc")


@pytest.mark.parametrize("fault", ["killed", "stuck", "suspended"])
async def test_a_lost_worker_fails_its_calls_and_is_replaced(pool, fault):
    worker, closed = pool.pick(), asyncio.Event()
    worker.service.open(Service.begin, [], 1).on_close = closed.set
    waiting = asyncio.create_task(worker.service.call(Service.wait))
    await worker.service.call(Service.add, 1, 1)
    match fault:
        case "killed":
            worker.process.kill()
        case "stuck":
            worker.service.send(Service.block)
        case "suspended":
            psutil.Process(worker.process.pid).suspend()
    with pytest.raises(Gone, match="the test worker stopped"):
        await waiting
    assert closed.is_set()
    assert await worker.service.call(Service.add, 1, 2) == 3
    assert worker.restarts == 1


async def test_a_silent_worker_gets_no_new_work_though_it_is_the_least_busy(pool):
    idle, busy = pool.workers
    busy.service.open(Service.begin, [], 1)
    psutil.Process(idle.process.pid).suspend()
    assert pool.pick() is idle
    await until(lambda: pool.pick() is busy)
    assert idle.ready


async def test_workers_that_share_the_cores_are_crowded_though_none_is_saturated(monkeypatch):
    monkeypatch.setattr("vxml_engine.workers.pool.Worker.load", 100)
    pool = Pool("test", Service, size=2 * cores())
    for share, expected in ((0.3, False), (0.45, True)):
        for worker in pool.workers:
            worker.cpu = share
        assert (crowded(pool), pool.saturated) == (expected, False)
    await pool.stop()


async def test_where_a_worker_was_stuck_is_logged_and_not_printed(capfd, caplog):
    await (pool := Pool("test", Service, patience=2)).start()
    with pytest.raises(Gone):
        await pool.pick().service.call(Service.block)
    await until(lambda: [each for each in caplog.records if "in block" in str(getattr(each, "fields", ""))])
    await pool.stop()
    assert not capfd.readouterr().err


async def test_a_connection_without_the_secret_is_refused(pool):
    stranger = Client(dataclasses.replace(pool.addresses[0], secret=bytes(32)))
    with pytest.raises(Gone):
        await stranger.service.call(Service.add, 1, 2)


async def test_long_work_that_shows_progress_is_spared_and_measured(pool):
    worker = pool.pick()
    await worker.service.call(Service.spin, 2.2)
    assert worker.restarts == 0
    assert worker.cpu > pool.workers[1].cpu + 0.02


async def test_a_worker_that_cannot_start_says_why_and_keeps_no_call_waiting(tmp_path):
    (model := tmp_path / "model").touch()
    await (pool := Pool("test", Service, model)).start()
    model.unlink()
    pool.pick().process.kill()
    for _ in range(2):
        with pytest.raises(Gone):
            await pool.pick().service.call(Service.add, 1, 2)
    await pool.stop()
    with pytest.raises(Event, match="no model"):
        await (pool := Pool("test", Service, model)).start()
    await pool.stop()


def test_no_worker_outlives_a_killed_main_process_even_if_stuck():
    command = [sys.executable, "-m", "tests.support.worker_service"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as main:
        workers = [psutil.Process(int(pid)) for pid in main.stdout.readline().split()]
        main.kill()
    assert len(workers) == 2

    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(running, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
