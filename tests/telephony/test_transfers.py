import asyncio
from urllib.parse import unquote

import pytest

from tests.support.sip_calls import APPS
from tests.support.sip_network import AGENT, PHONE, Peer, sdp
from vxml_engine.events import Event
from vxml_engine.interpreter.channel import Listening, Transfer
from vxml_engine.sip.headers import Address
from vxml_engine.sip.outgoing import OutgoingCall, Refused
from vxml_engine.sip.uri import Uri

pytestmark = pytest.mark.looptime

DEST = f"sip:agent@{AGENT}"
ANSWER = sdp(host=AGENT, port=6000, formats="8 101")
TRUNKS = {"out": {"uri": f"sip:{AGENT}", "username": "acct", "password": "secret", "numbers": ["+1*"]}}


@pytest.fixture
def transfer(serve, phone, calls):
    """Takes a call and starts a transfer. The task gives its outcome, or the name of its event."""

    async def outcome(request):
        try:
            return await calls[0].line.transfer(request)
        except Event as event:
            return event.name

    async def start(kind, dest=DEST, settings=None, **options):
        await serve(**settings or {})
        await phone.call("X-Account: 42")
        return asyncio.create_task(outcome(Transfer(dest, kind, Listening(), **options)))

    return start


async def notify(phone, status):
    await phone.ask("NOTIFY", 200, "Event: refer", body=f"SIP/2.0 {status} X\r\n", kind="message/sipfrag")


async def test_blind(transfer, phone, calls):
    settings = {"transfer_headers": {"X-From": "{caller} to {dialled}"}, "forward_headers": ["X-Account"]}
    outcome = await transfer("blind", settings=settings, aai="a b>\r\nEvil: 1")
    refer = await phone.accept("REFER", status=202)
    target = Uri.parse(Address.parse(refer.get("refer-to")).uri)
    assert (target.user, target.host, target.parameter("aai")) == ("agent", AGENT, "a b>\r\nEvil: 1")
    assert target.header("x-account") == refer.get("x-account") == "42"
    assert target.header("x-from") == "+15550100 to menu"
    assert "evil" not in refer.headers
    assert await outcome == "transferred"
    calls[0].line.hang_up({})
    await notify(phone, 100)
    await phone.hears_nothing(1)
    await notify(phone, 200)
    await phone.accept("BYE", within=0.1)


async def test_a_notify_after_our_bye_is_still_answered(transfer, phone, calls):
    outcome = await transfer("blind", "tel:+18005550199")
    assert (await phone.accept("REFER", status=202)).get("refer-to") == "<tel:+18005550199>"
    await outcome
    calls[0].line.hang_up({})
    await phone.accept("BYE", within=3)
    await asyncio.sleep(10)
    await notify(phone, 200)


@pytest.mark.parametrize("kind", ["blind", "bridge", "consultation"])
@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (302, "unknown"),
        (403, "error.connection.noauthorization"),
        (404, "error.connection.baddestination"),
        (405, "error.unsupported.transfer.{}"),
        (408, "noanswer"),
        (486, "busy"),
        (500, "unknown"),
        (503, "error.connection.noresource"),
    ],
)
async def test_refusals(transfer, wire, phone, agent, calls, kind, status, expected):
    outcome = await transfer(kind)
    elsewhere = Peer(wire, "192.0.2.66")
    agent.contact = elsewhere.contact
    await (phone.accept("REFER", status=status) if kind == "blind" else agent.accept("INVITE", status=status))
    assert await outcome == expected.format(kind)
    await elsewhere.hears_nothing()
    await phone.ask("OPTIONS", 200)
    assert calls[0].left is None


@pytest.mark.parametrize("kind", ["blind", "bridge"])
async def test_no_response(transfer, kind):
    assert await (await transfer(kind, connecttimeout=60)) == "network_busy"


async def test_a_bridge_by_a_trunk(transfer, phone, agent, calls):
    outcome = await transfer("bridge", "tel:+1-800-555-0199", {"trunks": TRUNKS}, aai="42")
    await agent.accept("INVITE", 'Proxy-Authenticate: Digest realm="r", nonce="n"', status=407)
    await agent.expect("ACK")
    invite = await agent.accept("INVITE", status=183, body=ANSWER)
    assert invite.target == f"sip:+18005550199@{AGENT};user=phone;aai=42"
    assert (invite.sender.uri, invite.get("user-to-user")) == (f"sip:acct@{AGENT}", "3432;encoding=hex")
    assert invite.get("proxy-authorization").startswith("Digest ")
    await asyncio.sleep(5)
    [leg] = calls[0].legs
    assert (leg.parameters.remote, leg.is_answered) == ((AGENT, 6000), False)
    for _ in range(2):
        agent.respond(invite, 200, f"Record-Route: <sip:far.example;lr>, <sip:{AGENT};lr>", body=ANSWER)
        assert (await agent.expect("ACK")).items("route") == [f"<sip:{AGENT};lr>", "<sip:far.example;lr>"]
    assert leg.is_answered
    await agent.ask("REFER", 405, "Refer-To: <tel:+19005550199>")
    await agent.call(body=sdp("a=inactive", host=AGENT))
    assert not leg.parameters.sending
    await agent.ask("BYE", 200)
    assert await outcome == "far_end_disconnect"
    await phone.hears_nothing()


async def test_only_a_trunk_is_given_its_password(transfer, agent):
    trunks = {"out": TRUNKS["out"] | {"uri": "sip:192.0.2.30"}}
    outcome = await transfer("bridge", settings={"trunks": trunks})
    invite = await agent.accept("INVITE", 'WWW-Authenticate: Digest realm="r", nonce="n"', status=401)
    assert invite.sender.uri == f"sip:+15550100@{PHONE}"
    await agent.expect("ACK")
    assert await outcome == "error.connection.noauthorization"
    await agent.hears_nothing()


async def test_connecttimeout_cancels(transfer, agent):
    outcome = await transfer("bridge", connecttimeout=8)
    invite = await agent.accept("INVITE", status=180)
    await agent.hears_nothing(7.9)
    cancel = await agent.accept("CANCEL")
    assert cancel.via.branch == invite.via.branch
    agent.respond(invite, 487)
    await agent.expect("ACK")
    assert await outcome == "noanswer"


async def test_a_hotword_before_any_response_and_an_answer_that_crosses_the_cancel(transfer, agent):
    outcome = await transfer("bridge")
    invite = await agent.expect("INVITE")
    outcome.cancel()
    await agent.hears_nothing(0.2)
    agent.respond(invite, 180)
    await agent.accept("CANCEL")
    agent.respond(invite, 200, body=ANSWER)
    await agent.expect("ACK")
    await agent.accept("BYE")


async def test_a_second_answer_to_a_forked_invite_is_hung_up(transfer, agent):
    outcome = await transfer("bridge")
    invite = await agent.accept("INVITE", body=ANSWER)
    await agent.expect("ACK")
    agent.respond(invite, 200, body=ANSWER, tag="second")
    await agent.expect("ACK")
    assert (await agent.accept("BYE")).recipient.tag == "second"
    outcome.cancel()
    assert (await agent.accept("BYE")).recipient.tag == "theirs"


async def test_a_leg_whose_media_vanishes(transfer, agent, calls):
    outcome = await transfer("bridge")
    await agent.accept("INVITE", body=ANSWER)
    await agent.expect("ACK")
    calls[0].legs[0].on_lost()
    await agent.accept("BYE")
    assert await outcome == "network_disconnect"


@pytest.mark.parametrize(
    ("refer", "notified", "expected"),
    [
        (202, 200, "transferred"),
        (202, 486, "unknown"),
        (403, None, "error.unsupported.transfer.consultation"),
    ],
)
async def test_consultation(transfer, phone, agent, refer, notified, expected):
    outcome = await transfer("consultation")
    agent.contact = f"<sip:+19005550199@{AGENT}>"
    invite = await agent.accept("INVITE", body=ANSWER)
    await agent.expect("ACK")
    target = unquote((await phone.accept("REFER", status=refer)).get("refer-to"))
    assert target == f"<{DEST}?Replaces={invite.call_id};to-tag=theirs;from-tag={invite.sender.tag}>"
    if notified:
        await notify(phone, 100)
        await notify(phone, notified)
    assert await outcome == expected
    await agent.accept("BYE")


@pytest.mark.parametrize(
    ("dest", "event"),
    [
        ("tel:+19005550199", "noauthorization"),
        ("tel:+18005550199", "noroute"),
        (f"{DEST}?X=1", "baddestination"),
    ],
)
async def test_nothing_is_dialled(transfer, phone, agent, dest, event):
    assert await (await transfer("bridge", dest)) == f"error.connection.{event}"
    await agent.hears_nothing()


async def test_an_outbound_call_runs_an_app(serve, agent):
    telephony = await serve(trunks={"pbx": {"uri": f"sip:{AGENT}"}})
    dialling = asyncio.create_task(telephony.dial("201", APPS["menu"]))
    invite = await agent.accept("INVITE", body=ANSWER)
    await agent.expect("ACK")
    call = await dialling
    assert (invite.target, invite.get("x-vxml-call")) == (f"sip:201@{AGENT}", call.id)
    assert (call.connection.originator, call.connection.remote_uri) == ("local", f"sip:201@{AGENT}")
    assert (call.started, call.stream.parameters.codec) == (1, "PCMA")
    await agent.ask("BYE", 200)
    assert call.left == ""


async def test_an_outbound_call_that_is_ended_as_it_is_answered_gets_a_bye(serve, agent, calls, monkeypatch):
    def answered_then_ended(outgoing, response):
        answered(outgoing, response)
        calls[0].line.hang_up({})

    answered = OutgoingCall._answered
    monkeypatch.setattr(OutgoingCall, "_answered", answered_then_ended)
    dialling = asyncio.create_task((await serve()).dial(DEST, APPS["menu"]))
    await agent.accept("INVITE", body=ANSWER)
    await agent.expect("ACK")
    await agent.accept("BYE")
    await dialling


async def test_outbound_calls_that_fail(serve, agent, calls):
    telephony = await serve()
    with pytest.raises(Event, match="--allow-transfer"):
        await telephony.dial(f"sip:boss@{AGENT}", APPS["menu"])
    with pytest.raises(Event, match="badfetch"):
        await telephony.dial(DEST, APPS["broken"])
    await agent.hears_nothing()
    dialling = asyncio.create_task(telephony.dial(DEST, APPS["menu"]))
    await agent.accept("INVITE", status=486)
    with pytest.raises(Refused, match="486"):
        await dialling
    assert not any(call.started for call in calls)
