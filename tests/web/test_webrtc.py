"""WebRTC calls to a real server, from aiortc."""

import asyncio
import json
import re
import sys
from select import select
from socket import SOCK_DGRAM, socket
from types import SimpleNamespace

import psutil
import pytest
from aioice import stun
from aiortc import AudioStreamTrack, RTCSessionDescription
from hypothesis import given
from hypothesis import strategies as st

from tests.support.needs import absent, program
from tests.support.served import until
from tests.support.sip_live import free_port, running
from tests.support.webrtc import describe_locally, new_peer, webrtc_call
from vxml_engine.events import Event
from vxml_engine.server.browser_line import is_local_only
from vxml_engine.server.settings import Config
from vxml_engine.webrtc import gateway
from vxml_engine.webrtc.offer import Offer
from vxml_engine.webrtc.peer import Peer
from vxml_engine.webrtc.settings import WebRtcSettings

TRANSPORT = "a=ice-ufrag:abcd\na=ice-pwd:0123456789012345678901\na=fingerprint:sha-256 AA:BB\na=setup:actpass"
OFFER = f"""v=0
o=- 1 1 IN IP4 0.0.0.0
s=-
t=0 0
a=group:BUNDLE a v d
m=audio 9 UDP/TLS/RTP/SAVPF 111 8 110 126
a=mid:a
{TRANSPORT}
a=candidate:1 1 udp 1 0a1b.local 5000 typ host
a=recvonly
a=rtcp-mux
a=rtpmap:111 opus/48000/2
a=rtpmap:8 PCMA/8000
a=rtpmap:110 telephone-event/48000
a=rtpmap:126 telephone-event/8000
m=video 9 UDP/TLS/RTP/SAVPF 96
a=mid:v
{TRANSPORT}
m=application 9 UDP/DTLS/SCTP webrtc-datachannel
a=mid:d
{TRANSPORT}
a=sctp-port:5000
"""


async def answer_to(sdp, **settings):
    peer = Peer(WebRtcSettings(addresses=["127.0.0.1"], **settings), Offer(sdp), print, print)
    try:
        return await peer.answer(9)
    finally:
        await peer.close()


async def test_the_answer_takes_g711_and_the_data_channel_and_nothing_else():
    answer, parameters = await answer_to(OFFER, advertise="192.0.2.9")
    assert re.findall(r"m=(\w+ \d)", answer) == ["audio 9", "video 0", "application 9"]
    assert "a=group:BUNDLE a d\r\n" in answer and "a=sendonly" in answer
    assert re.findall(r"a=candidate:.* (\S+) \d+ typ", answer) == ["127.0.0.1", "192.0.2.9"]
    assert (parameters.codec, parameters.event_payload_type, parameters.receiving) == ("PCMA", 126, False)
    assert Offer(OFFER).candidates == []


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, True),
        ({"http": {"listen": "localhost:80", "admin_token": "a"}}, True),
        ({"http": {"listen": "0.0.0.0:80", "admin_token": "a"}}, False),
        ({"http": {"origins": ["https://ivr.example"], "admin_token": "a"}}, False),
        ({"webrtc": {"addresses": ["192.0.2.1"]}}, False),
        ({"webrtc": {"stun": "stun:192.0.2.1"}}, False),
    ],
)
def test_other_machines_may_call_only_once_the_configuration_expects_them(settings, expected):
    assert is_local_only(Config(**settings)) == expected


@pytest.mark.parametrize("local_only", [True, False])
async def test_a_local_call_neither_hears_nor_asks_another_host(local_only):
    if sys.platform != "linux":
        absent("only Linux has a second loopback address, to stand for another host")
    loop, settings = asyncio.get_running_loop(), WebRtcSettings(addresses=["127.0.0.1"])
    peer = Peer(settings, Offer(OFFER.replace("0a1b.local", "127.0.0.2")), print, print, local_only)
    request = bytes(stun.Message(stun.Method.BINDING, stun.Class.REQUEST))
    with socket(type=SOCK_DGRAM) as other, socket(type=SOCK_DGRAM) as own:
        try:
            port = int(re.search(r"(\d+) typ host", (await peer.answer(free_port()))[0])[1])
            for sender, host in ((other, "127.0.0.2"), (own, "127.0.0.1")):
                sender.bind((host, 0))
                sender.setblocking(False)
                sender.sendto(request, ("127.0.0.1", port))
            await asyncio.wait_for(loop.sock_recv(own, 1500), 30)
            assert bool(select([other], [], [], 0)[0]) != local_only
            assert bool(peer._ice.getRemoteCandidates()) != local_only
        finally:
            await peer.close()


def test_a_flood_of_keys_stops_at_the_gateway(monkeypatch):
    now, passed = [5.0], []
    monkeypatch.setattr(gateway, "time", SimpleNamespace(monotonic=lambda: now[0]))
    leg = gateway.BrowserLeg(WebRtcSettings(), SimpleNamespace(send=lambda _, keys: passed.append(keys)))
    for text in ["", "12"] * 1000:
        leg._read_keys(text)
    now[0] += 1
    leg._read_keys("#")
    assert passed == ["12"] * 32 + ["#"]


@given(
    st.sets(st.integers(0, OFFER.count("\n")), max_size=3),
    st.integers(0, len(OFFER)),
    st.text(" :=/\n0x", max_size=3),
)
def test_a_damaged_offer_is_answered_or_refused(dropped, place, added):
    lines = (OFFER[:place] + added + OFFER[place:]).split("\n")
    try:
        offer = Offer("\n".join(line for number, line in enumerate(lines) if number not in dropped))
    except Event as refusal:
        assert refusal.cause.startswith("the offer ")
    else:
        assert "m=audio 9" in offer.answer(offer.ice, offer.dtls, [])


async def test_a_call_is_heard_and_keyed(api):
    async with webrtc_call(api, "pin") as phone:
        await until(lambda: phone.audible_frames > 5)
        for message in ("no keys", b"9", "9" * 100, "47", "1", "1"):
            phone.keys.send(message)
        assert (await phone.signalling.until("end"))["value"] == {"pin": "4711"}
        await until(lambda: phone.peer.connectionState == "closed")
    record = await api.finished(phone.signalling.call_id)
    assert (record["protocol"], record["reason"]) == ("webrtc", "exit")


@pytest.mark.parametrize("closed", ["peer", "socket"])
async def test_closing_either_connection_frees_the_call(server, api, closed):
    async with webrtc_call(api, "pin") as phone:
        (worker,) = server.workers("webrtc")
        assert worker.net_connections("udp")
        await (phone.peer if closed == "peer" else phone.signalling.socket).close()
        assert (await api.finished(phone.signalling.call_id))["reason"] == "hangup"
        await until(lambda: not worker.net_connections("udp"))


async def test_a_dead_gateway_ends_its_calls_and_is_replaced(server, api):
    async with webrtc_call(api, "pin") as phone:
        server.workers("webrtc")[0].kill()
        assert (await phone.signalling.until("end"))["reason"] == "worker_lost"
    async with webrtc_call(api, "pin") as phone:
        await until(lambda: phone.audible_frames)


async def test_a_browser_is_bridged_to_sip(server, api):
    async with webrtc_call(api, "agent") as phone:
        phone.keys.send(f"{server.sip.rpartition(':')[2]}#")
        assert (await phone.signalling.until("end"))["value"] == {"t": "far_end_disconnect"}


async def test_an_app_that_cannot_start_apologises(api):
    async with webrtc_call(api, "broken") as phone:
        await until(lambda: phone.audible_frames)
    assert (await api.finished(phone.signalling.call_id))["reason"] == "error"


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("hello", "Invalid JSON"),
        (json.dumps({"offer": ""}), "the offer has no audio"),
        (json.dumps({"offer": OFFER.replace("PCMA", "GSM")}), "the offer has neither PCMU nor PCMA"),
    ],
    ids=["text", "empty", "codec"],
)
async def test_a_bad_offer_is_told_why(server, api, message, cause):
    async with api.socket("/api/apps/pin/phone") as phone:
        await phone.send(message)
        assert cause in (await phone.until("error"))["message"]
    await until(lambda: server.health()[1]["calls"] == 0)


async def test_no_stun_server_is_asked_by_default(api):
    assert await api.get("/api/webrtc") == {"iceServers": []}


async def test_stun_and_turn_give_candidates_that_connect(tmp_path):
    port, keys = free_port(2), asyncio.Queue()
    options = "-n --no-tls --no-dtls --no-cli --allow-loopback-peers -L 127.0.0.1 -E 127.0.0.1"
    files = [
        "-a",
        "-r",
        "vxml",
        "-u",
        "ivr:word",
        "-l",
        "stdout",
        "--pidfile",
        tmp_path / "pid",
        "--db",
        tmp_path / "db",
    ]
    with running(
        [program("turnserver"), *options.split(), *files, "-p", port], tmp_path / "turn.log"
    ) as process:
        turn = psutil.Process(process.pid)
        await until(lambda: turn.net_connections("udp"))
        settings = WebRtcSettings(
            addresses=["127.0.0.1"],
            stun=f"stun:127.0.0.1:{port}",
            turn=f"turn:127.0.0.1:{port}",
            turn_username="ivr",
            turn_password="word",
        )
        browser = new_peer()
        browser.addTrack(AudioStreamTrack())
        channel = browser.createDataChannel("keys")
        channel.on("open", lambda: channel.send("5"))
        offer = re.sub(r"a=(candidate|end-of-candidates).*\n", "", await describe_locally(browser))
        peer = Peer(settings, Offer(offer), keys.put_nowait, lambda: None)
        try:
            answer, _ = await peer.answer(free_port())
            assert set(re.findall(r" typ (\w+)", answer)) == {"host", "srflx", "relay"}
            relayed = re.sub(r"a=candidate.* typ (host|srflx).*\n", "", answer)
            await browser.setRemoteDescription(RTCSessionDescription(relayed, "answer"))
            await peer._ice.addRemoteCandidate(Offer(browser.localDescription.sdp).candidates[0])
            await asyncio.wait_for(peer.connect(), 30)
            assert await asyncio.wait_for(keys.get(), 30) == "5"
        finally:
            await peer.close()
            await browser.close()
