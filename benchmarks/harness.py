"""What the benchmarks share: a scratch folder, cores of their own, and the CPU time of a whole server."""

import asyncio
import inspect
import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import psutil


def run(main, *arguments):
    """Exit as `main(folder, *arguments)` says whether its targets are met."""
    with tempfile.TemporaryDirectory() as folder:
        met = main(Path(folder), *arguments)
        met = asyncio.run(met) if inspect.iscoroutine(met) else met
    sys.exit(not met)


@contextmanager
def on_one_core(start):
    """What `start()` starts has the first core, and we have the others."""
    first, *others = cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [first])
    try:
        with start() as started:
            os.sched_setaffinity(0, others or cores)
            yield started
    finally:
        os.sched_setaffinity(0, cores)


def by_process(pid, measure):
    """A measure of a server's main process, and of each kind of its workers."""
    main = psutil.Process(pid)
    found = Counter(main=measure(main))
    for worker in main.children():
        found[worker.cmdline()[-1]] += measure(worker)
    return found


class Cpu:
    """The cores that a process and its children have used since this was made."""

    def __init__(self, pid):
        self._pid = pid
        self._before, self._started = self._seconds(), time.monotonic()

    def cores(self):
        used, elapsed = self._seconds() - self._before, time.monotonic() - self._started
        return Counter({kind: seconds / elapsed for kind, seconds in used.items()})

    def _seconds(self):
        return by_process(self._pid, lambda process: sum(process.cpu_times()[:2]))


def shares(cores):
    parts = ", ".join(f"{kind} {share:.2f}" for kind, share in cores.most_common() if share >= 0.005)
    return f"{cores.total():.2f} cores ({parts})"
