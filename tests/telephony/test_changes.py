"""Re-INVITE, UPDATE and session timers."""

import asyncio

import pytest

from tests.support.sip_network import PHONE, sdp

pytestmark = pytest.mark.looptime

TIMER = ("Supported: timer", "Session-Expires: 120")


async def test_an_invite_without_sdp_is_answered_in_the_ack(serve, phone, calls):
    await serve()
    assert b"RTP/AVP 0 8 9 101" in (await phone.ask("INVITE", 200)).body
    phone.send("ACK", body=sdp(formats="9 101"))
    await asyncio.sleep(1)
    assert (calls[0].stream.parameters.codec, calls[0].started) == ("G722", 1)
    assert len(calls[0].connection.details["media"][0]["format"]) == 4, "our offer"
    assert calls[0].media == [("sendrecv", "audio/G722")]


@pytest.mark.parametrize("answer", ["", sdp(formats="18")])
async def test_an_ack_without_a_usable_answer_ends_the_call(serve, phone, calls, answer):
    await serve()
    await phone.ask("INVITE", 200)
    phone.send("ACK", body=answer)
    await phone.accept("BYE")
    assert (calls[0].started, calls[0].left) == (0, "bad-answer")


async def test_hold_resume_and_a_new_port_and_codec(serve, phone, calls):
    await serve()
    await phone.call()
    stream = calls[0].stream
    assert b"a=recvonly" in (await phone.call(body=sdp("a=sendonly"))).body
    assert not stream.parameters.sending
    assert b"a=sendrecv" in (await phone.ask("INVITE", 200)).body
    phone.send("ACK", body=sdp())
    await asyncio.sleep(0.1)
    assert stream.parameters.sending
    await phone.ask("UPDATE", 200, body=sdp(port=5000, formats="8 101"))
    assert (stream.parameters.remote, stream.parameters.codec) == ((PHONE, 5000), "PCMA")
    await phone.ask("INVITE", 488, body=sdp(formats="18"))
    assert not (await phone.ask("UPDATE", 200)).body
    await phone.hears_nothing()
    assert (stream.parameters.codec, calls[0].started, calls[0].left) == ("PCMA", 1, None)
    assert calls[0].media == [
        ("sendonly", "audio/PCMU"),
        ("sendrecv", "audio/PCMU"),
        ("sendrecv", "audio/PCMA"),
    ]


async def test_a_stale_re_invite_is_refused(serve, phone, calls):
    await serve()
    phone.cseq = 10
    await phone.call()
    phone.cseq = 5
    await phone.ask("INVITE", 500, body=sdp("a=inactive"))
    assert calls[0].stream.parameters.sending


async def test_a_prepared_session_starts_when_it_gets_media(serve, phone, calls):
    await serve()
    await phone.ask("INVITE", 200)
    phone.send("ACK", body=sdp(port=0))
    await phone.hears_nothing()
    assert not calls[0].started
    await phone.call()
    assert calls[0].started == 1


async def test_a_prepared_session_does_not_wait_for_ever(serve, phone, calls):
    await serve()
    await phone.call(body="v=0\r\no=- 1 1 IN IP4 0.0.0.0\r\ns=-\r\nt=0 0\r\n")
    await phone.accept("BYE", within=301)
    assert calls[0].left == "no-media"


async def test_a_session_that_the_peer_stops_refreshing_ends(serve, phone, calls):
    await serve()
    answer = await phone.call(*TIMER)
    assert (answer.get("session-expires"), answer.get("require")) == ("120;refresher=uac", "timer")
    await phone.hears_nothing(60)
    await phone.ask("UPDATE", 200, *TIMER)
    await phone.hears_nothing(87)
    await phone.accept("BYE", within=2)
    assert calls[0].left == "session-expired"


async def test_we_refresh_by_update_until_the_peer_forgets_the_call(serve, phone, calls):
    await serve()
    await phone.call("Supported: timer", "Session-Expires: 120;refresher=uas", "Allow: INVITE, UPDATE")
    await phone.hears_nothing(59)
    update = await phone.accept("UPDATE", "Session-Expires: 120;refresher=uac", within=2)
    assert update.get("session-expires") == "120;refresher=uac"
    await phone.accept("UPDATE", status=481, within=61)
    await phone.accept("BYE")
    assert calls[0].left == "session-expired"


async def test_we_refresh_by_re_invite_and_survive_glare(serve, phone, calls):
    await serve()
    answer = await phone.call("Session-Expires: 120")
    assert (answer.get("session-expires"), answer.get("require")) == ("120;refresher=uas", "")
    ours = await phone.expect("INVITE", within=61)
    assert ours.body == answer.body
    await phone.ask("INVITE", 491, body=sdp())
    phone.respond(ours, 491)
    await phone.expect("ACK")
    again = await phone.accept("INVITE", body=sdp(port=4100), within=3)
    assert (await phone.expect("ACK")).cseq.number == again.cseq.number == ours.cseq.number + 1
    assert (calls[0].stream.parameters.remote, calls[0].left) == ((PHONE, 4100), None)
