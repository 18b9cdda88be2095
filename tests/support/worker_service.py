"""A service for the tests of worker processes. Run as a program, it starts a pool and waits."""

import asyncio
import logging
import re
import time

from vxml_engine.events import Event
from vxml_engine.workers.address import Client
from vxml_engine.workers.pool import Pool
from vxml_engine.workers.process import alive


class Service:
    def __init__(self, model=None):
        if model and not model.exists():
            raise Event("error.noresource", "no model")
        self.notes = []

    def add(self, a, b):
        return a + b

    def refuse(self):
        raise Event("error.badfetch", "no such page")

    def crash(self, secret):
        raise ValueError(secret)

    def crash_later(self, secret):
        asyncio.get_running_loop().call_soon(self.crash, secret)

    def block(self):
        re.match(r"(a+)+$", "a" * 99 + "b")

    def spin(self, seconds):
        until = time.thread_time() + seconds
        while time.thread_time() < until:
            alive()

    def warn(self):
        logging.getLogger("test").warning("%d left", 3, extra={"call": "abc"})

    def noted(self):
        return self.notes

    async def wait(self):
        try:
            await asyncio.Event().wait()
        finally:
            self.notes.append("cancelled")

    async def ask(self, address):
        return await Client(address).service.call(Service.add, 20, 22)

    def begin(self, remote, factor):
        remote.on_close = lambda: self.notes.append("closed")
        return Multiplier(remote, factor)


class Multiplier:
    def __init__(self, remote, factor):
        self.remote, self.factor = remote, factor

    def put(self, number):
        self.remote.send(list.append, number * self.factor)


async def main():
    from tests.support.worker_service import Service

    pool = Pool("test", Service, size=2, patience=2)
    await pool.start()
    pool.workers[0].service.send(Service.block)
    await pool.workers[1].service.call(Service.add, 1, 1)
    print(*(worker.process.pid for worker in pool.workers), flush=True)
    await asyncio.sleep(60)


if __name__ == "__main__":
    asyncio.run(main())
