import asyncio
import selectors
import socket
import struct
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.audio_call import FAR, PCMU, Wire, pitch
from tests.support.needs import absent
from vxml_engine.media.clock import PHASES, Clock
from vxml_engine.media.codecs import make_codec
from vxml_engine.media.latch import Latch
from vxml_engine.media.packets import HEADER, payload_of
from vxml_engine.media.parameters import SrtpKeys
from vxml_engine.media.tones import tone
from vxml_engine.media.udp import Ports, open_stream
from vxml_engine.speech.pcm import to_frames

SECURE = replace(PCMU, srtp=SrtpKeys("AES_CM_128_HMAC_SHA1_80", b"a" * 30, b"b" * 30))
KINDS = {
    "PCMU": PCMU,
    "PCMA": replace(PCMU, codec="PCMA", payload_type=8, event_payload_type=96),
    "G722": replace(PCMU, codec="G722", payload_type=9),
    **{f"{ptime} ms": replace(PCMU, ptime=ptime) for ptime in (10, 30, 40, 60)},
    "SRTP": SECURE,
    "SRTP 32": replace(PCMU, srtp=replace(SECURE.srtp, suite="AES_CM_128_HMAC_SHA1_32")),
}


def play(stream, seconds, frequency):
    frames = iter(to_frames(tone(seconds, frequency)))
    stream.source = lambda: next(frames, None)


def key_packet(code, sequence, ssrc=7, payload_type=101):
    return HEADER.pack(0x80, 0x80 | payload_type, sequence, sequence * 8000, ssrc) + bytes([code, 10, 0, 160])


@pytest.mark.looptime
@pytest.mark.parametrize("kind", KINDS)
async def test_sound_and_keys_cross_whole(kind):
    wire = Wire(KINDS[kind], jitter=0.03, doubles=0.1)
    await asyncio.sleep(0.2)
    play(wire.near, 2, 600)
    wire.press("1100*#AD")
    await asyncio.sleep(3)
    assert wire.seconds_of(600) == pytest.approx(2, abs=0.03)
    assert "".join(wire.keys) == "1100*#AD"
    assert len(wire.heard) == pytest.approx(160, abs=6)
    headers = [HEADER.unpack_from(packet) for packet, _ in wire.sent]
    steps = {(b[2] - a[2], b[3] - a[3]) for a, b in pairwise(headers)}
    assert steps == {(1, KINDS[kind].ptime * 8)}


def test_g711_has_the_standard_s_codes():
    extremes = struct.pack("3h", 0, 32767, -32767)
    assert make_codec("PCMU").encode(extremes) == b"\xff\x80\x00"
    assert make_codec("PCMA").encode(extremes) == b"\xd5\xaa\x2a"


@pytest.mark.looptime
async def test_a_new_codec_port_and_hold_in_mid_call():
    wire = Wire(timeout=1)
    wire.near.on_lost = lambda: pytest.fail("a call on hold is not lost")
    await asyncio.sleep(0.1)
    wire.configure(replace(PCMU, sending=False, receiving=False))
    wire.sent.clear()
    await asyncio.sleep(5)
    assert not wire.sent
    wire.configure(KINDS["G722"])
    play(wire.near, 1, 600)
    await asyncio.sleep(2)
    assert wire.seconds_of(600) == pytest.approx(1, abs=0.03)
    wire.near.configure(replace(PCMU, remote=("127.0.0.1", 4000)))
    await asyncio.sleep(0.1)
    assert wire.sent[-1][1] == ("127.0.0.1", 4000)


@pytest.mark.looptime
async def test_vanished_media_is_noticed_once():
    wire, lost = Wire(timeout=10), []
    wire.near.on_lost = lambda: lost.append(wire.loop.time() - began)
    began = wire.loop.time()
    await asyncio.sleep(15)
    wire.loss = 1
    await asyncio.sleep(30)
    assert lost == [pytest.approx(25.25, abs=0.3)]


@pytest.mark.looptime
async def test_another_source_is_not_heard_or_answered():
    wire = Wire()
    await asyncio.sleep(0.1)
    for sequence in range(20):
        wire.near.receive_rtp(key_packet(5, sequence), ("127.0.0.1", 2002))
        wire.near.receive_rtp(key_packet(5, sequence), ("127.0.0.2", 2000))
    await asyncio.sleep(0.1)
    assert not wire.keys
    assert {to for _, to in wire.sent} == {FAR}


def test_the_latch_follows_nat_but_yields_to_the_announced_address():
    latch, outside = Latch(("10.0.0.5", 4000)), ("127.0.0.9", 61000)
    assert [latch.admits(outside, 1, sequence) for sequence in (65535, 0, 1)] == [False, False, True]
    assert latch.destination == outside
    assert not latch.admits(("127.0.0.9", 61002), 2, 2)
    assert latch.admits(("127.0.0.9", 61002), 1, 2)
    assert latch.admits(("10.0.0.5", 4000), 3, 9)
    assert not latch.admits(("127.0.0.9", 61002), 1, 3)
    assert latch.destination == ("10.0.0.5", 4000)


@pytest.mark.looptime
async def test_srtp_hides_the_sound_refuses_plain_packets_and_takes_new_keys():
    wire = Wire(SECURE)
    await asyncio.sleep(0.1)
    assert b"\xff" * 8 not in wire.sent[0][0]
    wire.near.receive_rtp(key_packet(5, 1) + bytes(10), FAR)
    wire.configure(replace(SECURE, srtp=replace(SECURE.srtp, remote=b"c" * 30)))
    wire.press("7")
    await asyncio.sleep(6)
    assert wire.keys == ["7"]
    assert wire.far._srtp.inbound.unprotect_rtcp(wire.reports[0][0])[1] == 200


@pytest.mark.looptime
async def test_unwanted_srtp_outlasts_a_rollover_and_forged_packets_do_not_keep_it_alive():
    wire, heard, lost = Wire(SECURE, timeout=5), [], []
    wire.far._packetizer._sequence = 0xFFFF - 100
    wire.near.on_lost = lambda: lost.append(True)
    await asyncio.sleep(4.1)
    wire.near.sink = lambda frame, _: heard.append(frame and pitch(frame))
    wire.say(tone(1, 600))
    await asyncio.sleep(1.2)
    wire.near.sink = None
    await asyncio.sleep(1)
    assert (heard.count(600), lost) == (50, [])
    wire.loss = 1
    for sequence in range(350):
        wire.near.receive_rtp(HEADER.pack(0x80, 0, sequence, 0, wire.far._packetizer.ssrc) + bytes(170), FAR)
        await asyncio.sleep(0.02)
    assert lost == [True]


@pytest.mark.looptime
async def test_reports_tell_what_was_sent_and_lost():
    wire = Wire(loss=0.2)
    await asyncio.sleep(60)
    wire.near.close()
    assert 8 <= len(wire.reports) <= 20
    report, to = wire.reports[-1]
    assert to == ("127.0.0.1", 2001)
    assert struct.unpack_from("!2I", report, 20) == (len(wire.sent), 160 * len(wire.sent))
    assert int.from_bytes(report[33:36]) == pytest.approx(600, rel=0.15)
    kinds = []
    while report:
        kinds.append(report[1])
        report = report[4 + 4 * int.from_bytes(report[2:4]) :]
    assert kinds == [200, 202, 203]


@pytest.mark.looptime
async def test_a_peer_s_own_payload_types_are_understood():
    wire, heard = Wire(), []
    wire.near.sink = lambda frame, _: heard.append(frame and pitch(frame))
    wire.far.configure(KINDS["PCMA"])
    wire.say(tone(1, 600))
    await asyncio.sleep(1)
    wire.press("4")
    await asyncio.sleep(1)
    assert heard.count(600) >= 48
    assert wire.keys == ["4"]


def test_extensions_sources_and_padding_are_skipped():
    header = HEADER.pack(0x80 | 0x20 | 0x10 | 2, 0, 1, 1, 1)
    assert payload_of(header + bytes(8) + b"\xbe\xde\0\1abcd" + b"sound" + b"\0\0\3") == b"sound"


@given(st.sampled_from(list(KINDS)), st.lists(st.tuples(st.binary(max_size=2), st.binary(max_size=200))))
def test_no_datagram_raises(kind, datagrams):
    async def receive():
        wire = Wire(KINDS[kind])
        wire.near.sink = lambda frame, _: sizes.add(frame and len(frame))
        for start, rest in datagrams:
            for first in (start, b"\x80\x00", b"\xb3\x09", b"\x90\x65", b"\x81\xc8"):
                wire.near._tick()
                wire.near.receive_rtp(first + rest, FAR)
                wire.near.receive_rtcp(first + rest, FAR)

    sizes = set()
    asyncio.run(receive())
    assert sizes <= {None, 320}


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
async def test_keys_cross_real_sockets_and_follow_a_new_port(host):
    clock, keys = Clock(), asyncio.Queue()
    try:
        a, b = open_stream(clock, host), open_stream(clock, host)
    except OSError:
        assert host == "::1"
        absent("this machine has no IPv6 loopback")
    a.configure(replace(PCMU, remote=(host, b.port)))
    b.configure(replace(PCMU, remote=(host, a.port)))
    b.on_key = keys.put_nowait
    a.send_key("9")
    assert await asyncio.wait_for(keys.get(), 10) == "9"
    b.configure(replace(PCMU, remote=(host, (moved := open_stream(clock, host)).port)))
    moved.configure(replace(PCMU, remote=(host, b.port)))
    moved.on_key = keys.put_nowait
    for sender, key in ((moved, "1"), (b, "2")):
        sender.send_key(key)
        assert await asyncio.wait_for(keys.get(), 10) == key
    for stream in (a, b, moved):
        stream.close()


async def test_taken_ports_are_skipped_and_closed_ones_come_free():
    clock = Clock()
    stream = open_stream(clock, "127.0.0.1")
    stream.close()
    with socket.socket(type=socket.SOCK_DGRAM) as squatter:
        squatter.bind(("127.0.0.1", stream.port + 1))
        with pytest.raises(OSError, match=f"from {stream.port} to {stream.port + 1} is taken"):
            Ports(stream.port, stream.port + 1).open(clock, "127.0.0.1")
        for _ in range(20):
            other = Ports(stream.port, stream.port + 9).open(clock, "127.0.0.1")
            other.close()
            assert other.port != stream.port


async def test_where_select_is_all_there_is_a_call_past_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr("selectors.DefaultSelector", selectors.SelectSelector)
    monkeypatch.setattr("vxml_engine.media.clock.SELECT_LIMIT", 2)
    monkeypatch.setattr("vxml_engine.media.clock.FEW_STREAMS", 1)
    clock = Clock()
    streams = [open_stream(clock, "127.0.0.1") for _ in range(PHASES)]
    with pytest.raises(OSError, match="no more sockets"):
        open_stream(clock, "127.0.0.1")
    for stream in streams:
        stream.close()
    open_stream(clock, "127.0.0.1").close()


@pytest.mark.looptime
async def test_one_stream_s_fault_ends_it_alone():
    phase, lost = Clock().phase(), []
    clock = SimpleNamespace(phase=lambda: phase)
    faulty, sound = Wire(clock=clock), Wire(clock=clock)
    faulty.near.source, faulty.near.on_lost = lambda: 1 / 0, lambda: lost.append(True)
    await asyncio.sleep(1.01)
    assert (lost, len(faulty.sent), len(sound.sent)) == ([True], 0, 50)
