"""What calls to a real `vxml serve` need around them: ports, other programs, and a web server."""

import itertools
import os
import queue
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from urllib.parse import parse_qsl

from tests.support.threaded_site import answering, serving

PATIENCE = 45


def document(body):
    return f'<vxml version="2.1" xmlns="http://www.w3.org/2001/vxml">{body}</vxml>'


# A port stays free until its program starts, so each test process goes round a share of its own.
_SHARE = 10000 + 1500 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw3")[2:]) % 4)
_offsets = itertools.count(2 * (os.getpid() % 700), 2)


def free_port(span=1):
    """The first of `span` ports that are free for UDP and TCP, from below the range that port 0 draws on."""
    while True:
        port, *_ = [_SHARE + next(_offsets) % 1400 for _ in range(0, span, 2)]
        try:
            with ExitStack() as stack:
                for kind in (socket.SOCK_DGRAM, socket.SOCK_STREAM):
                    for each in range(port, port + span):
                        stack.enter_context(socket.socket(type=kind)).bind(("127.0.0.1", each))
            return port
        except OSError:
            continue


def eventually(find, explain=lambda: "it did not happen"):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)
    return found


@contextmanager
def running(command, log, **options):
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(15)
        finally:
            process.kill()


def logged(server, **wanted):
    """The entries of a `Served`'s log that have these values, once there are any."""
    return eventually(
        lambda: [entry for entry in server.log() if wanted.items() <= entry.items()],
        lambda: server.log_file.read_text()[-4000:],
    )


@contextmanager
def web_server(pages):
    """Serves `pages`, each a text or a function that gives one. `next_request` gives a request's fields."""
    requests = queue.Queue()

    def answer(method, path, sent):
        requests.put((path, dict(parse_qsl(sent))))
        page = pages.get(path)
        return page() if callable(page) else page

    def next_request(path):
        while (request := requests.get(timeout=PATIENCE))[0] != path:
            continue
        return request[1]

    with serving(answering(answer)) as url:
        yield SimpleNamespace(url=url, next_request=next_request)
