import socket
import sys
import time

import pytest

from vxml_engine.sip.backlog import LATE_SECONDS, Backlog, waited


def queue(rate, seconds, pause=0.0, setting_up=0.003, refusing=0.0003):
    """One process takes INVITEs in turn. Gives each one's wait, and whether it was refused."""
    backlog, free, outcomes = Backlog(), pause, []
    for number in range(round(rate * seconds)):
        now = max(free, number / rate)
        refused = backlog.sheds(wait := now - number / rate, now)
        free = now + (refusing if refused else setting_up)
        outcomes.append((wait, refused))
    return outcomes


@pytest.mark.parametrize(("rate", "pause"), [(330, 0), (30, 2), (100, 1), (0.1, 15)])
def test_a_full_load_or_a_pause_refuses_no_call(rate, pause):
    assert not any(refused for _, refused in queue(rate, 60, pause))


@pytest.mark.parametrize("rate", [350, 400, 500])
def test_overload_is_shed_before_peers_repeat_themselves(rate):
    outcomes = queue(rate, 60)
    assert max(wait for wait, _ in outcomes) < 0.5
    assert sum(not refused for _, refused in outcomes) / 60 > 310


def test_lone_late_calls_far_apart_are_taken():
    backlog = Backlog()
    assert not any(backlog.sheds(2 * LATE_SECONDS, now) for now in range(0, 100, 10))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells when a datagram came")
def test_the_kernel_tells_how_long_a_datagram_waited():
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.bind(("127.0.0.1", 0))
        assert waited(sock.fileno()) == 0
        for _ in range(100):  # The kernel starts its stamping in the background.
            sent = time.time()
            sock.sendto(b"x", sock.getsockname())
            time.sleep(0.02)
            sock.recv(1)
            if (wait := waited(sock.fileno())) >= 0.02:
                break
        assert 0.02 <= wait <= time.time() - sent
