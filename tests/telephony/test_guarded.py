"""A server on IPv6 that asks for a password, and ends the calls that would otherwise stick."""

import socket

import pytest

from tests.support import sipp as s
from tests.support.needs import absent, program
from tests.support.served import Served, write_app
from tests.support.sip_live import logged

CONFIG = """
max_call_seconds = 3
media.timeout = 1
sip.users.alice = "secret"
"""
WAIT = '<form><field type="digits"><prompt timeout="60s">Well?</prompt></field></form>'
AUTHORIZED = s.refused(401, options='auth="true"') + s.call(
    "[authentication username=alice password=secret]", cseq=2
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    program("sipp")
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        absent("this machine has no IPv6 loopback")
    folder = tmp_path_factory.mktemp("server")
    write_app(folder, "wait", WAIT)
    (folder / "vxml.toml").write_text(CONFIG)
    with Served(folder, "wait", "--config", "vxml.toml", "--sip", "[::1]:0", cwd=folder) as server:
        yield server


def test_a_call_whose_media_never_comes_is_ended(server, tmp_path):
    s.phone(tmp_path, server, "wait", [AUTHORIZED, s.bye_from_server()], "-t", "t1", host="::1")
    logged(server, message="call ended", reason="rtp_timeout")


def test_a_call_is_ended_at_the_maximum_length(server, tmp_path):
    held = AUTHORIZED.replace("a=rtpmap", "a=inactive\na=rtpmap")
    s.phone(tmp_path, server, "wait", [held, s.bye_from_server()], host="::1")
    logged(server, message="call ended", reason="max_duration")
