"""Who may call, floods, and registration."""

import asyncio
import hashlib
import re

import pytest

from tests.support.sip_network import AGENT, PHONE, SERVER, sdp

pytestmark = pytest.mark.looptime

TRUNK = {"uri": f"sip:{AGENT}", "username": "acct", "password": "secret", "registration": True}
CHALLENGE = 'WWW-Authenticate: Digest realm="pbx", nonce="n", qop="auth,auth-int"'


def authorization(challenge, user, password):
    def md5(text):
        return hashlib.md5(text.encode()).hexdigest()

    nonce = re.search('nonce="(.*?)"', challenge.get("www-authenticate"))[1]
    response = md5(f"{md5(f'{user}:vxml:{password}')}:{nonce}:00000001:c:auth:{md5('INVITE:sip:x')}")
    return (
        f'Authorization: Digest username="{user}",realm="vxml",nonce="{nonce}",uri="sip:x",'
        f'qop=auth,nc=00000001,cnonce="c",response="{response}"'
    )


async def test_a_stranger_is_refused(serve, phone, agent, calls):
    await serve(peers=[AGENT])
    assert "sip.peers" in (await phone.ask("INVITE", 403, body=sdp())).get("warning")
    await phone.ask("OPTIONS", 403)
    await agent.call()
    assert len(calls) == 1


@pytest.mark.parametrize("listen", ["0.0.0.0:5060", "[::]", "127.example.com"])
async def test_an_open_server_refuses_to_start(serve, listen):
    with pytest.raises(ValueError, match=r"set sip\.peers"):
        await serve(peers=[], listen=listen)


async def test_a_password_works_once_from_where_it_was_asked_for(serve, phone, agent, calls):
    await serve(peers=[], users={"alice": "secret"})
    challenge = await phone.ask("INVITE", 401, body=sdp())
    await phone.ask("INVITE", 403, authorization(challenge, "alice", "guess"), body=sdp())
    await phone.ask("INVITE", 403, authorization(challenge, "bob", "secret"), body=sdp())
    good = authorization(challenge, "alice", "secret")
    await agent.ask("INVITE", 401, good, body=sdp())
    await phone.call(good)
    assert "authorization" not in calls[0].connection.details["headers"]
    for pause in (0, 100):
        await asyncio.sleep(pause)
        phone.new_call()
        assert "stale=true" in (await phone.ask("INVITE", 401, good, body=sdp())).get("www-authenticate")
    assert len(calls) == 1


async def test_guessing_locks_out_the_guesser_alone_and_a_forger_nobody(serve, phone, agent, calls):
    await serve(peers=[], users={"alice": "secret"})
    challenge = await phone.ask("INVITE", 401, body=sdp())
    for guess in range(10):
        await phone.ask("INVITE", 403, authorization(challenge, "alice", guess), body=sdp())
        await agent.ask("INVITE", 401, authorization(challenge, "alice", guess), body=sdp())
    await phone.ask("INVITE", 503, authorization(challenge, "alice", "secret"), body=sdp())
    for peer, pause in ((agent, 0), (phone, 60)):
        await asyncio.sleep(pause)
        await peer.call(authorization(await peer.ask("INVITE", 401, body=sdp()), "alice", "secret"))
    assert len(calls) == 2


async def test_a_flood_stays_within_the_rate_and_spares_other_calls(serve, phone, agent, calls):
    endpoint = (await serve(limits={"invites_per_second": 20})).endpoint
    await agent.call()
    for _ in range(500):
        phone.new_call()
        phone.send("INVITE", body=sdp())
    await asyncio.sleep(0.1)
    assert sum(each.status == 503 for each in phone.inbox) == 480
    assert len(calls) == len(endpoint.servers) == 21
    await agent.ask("INFO", 200, body="1", kind="application/dtmf")
    agent.new_call()
    await agent.call()
    await asyncio.sleep(100)
    assert [call.left for call in calls] == [None, *["no-ack"] * 20, None]
    assert len(endpoint.dialogs) == 2


async def test_calls_that_are_never_acknowledged_cannot_fill_the_server(serve, phone, agent, calls):
    endpoint = (await serve(limits={"pending_per_peer": 5})).endpoint
    for peer in (phone, agent):
        for _ in range(20):
            peer.new_call()
            await agent.call() if peer is agent else phone.send("INVITE", body=sdp())
    assert len(calls) == 25
    await asyncio.sleep(40)
    assert not endpoint.access.pending


async def test_a_flood_inside_a_call_is_limited_too(serve, phone):
    endpoint = (await serve()).endpoint
    await phone.call()
    for _ in range(500):
        phone.send("INFO")
    await asyncio.sleep(0.1)
    assert len(endpoint.servers) <= 51
    phone.inbox.clear()
    await phone.ask("BYE", 200)


async def test_registration_is_authenticated_refreshed_and_removed(serve, wire, agent, phone, calls):
    telephony = await serve(peers=[], trunks={"pbx": TRUNK}, routes={"5550199": "bank"})
    first = await agent.accept("REGISTER", CHALLENGE, status=401)
    agent.contact = f"<sip:other@{PHONE}>;expires=5, {first.get('contact')};expires=120"
    second = await agent.accept("REGISTER")
    assert (first.target, first.get("contact")) == (f"sip:{AGENT}", f"<sip:acct@{SERVER}:5060>")
    assert (second.call_id, second.cseq.number) == (first.call_id, 2)
    assert 'username="acct"' in second.get("authorization")
    await asyncio.sleep(0.1)
    sent = wire.sent
    await agent.hears_nothing(85)
    assert wire.sent - sent == 4, "keep-alives"
    await agent.accept("REGISTER", within=5)

    await phone.ask("INVITE", 403, body=sdp())
    agent.to = f"<sip:5550199@{AGENT}>"
    await agent.call(target=f"sip:acct@{SERVER}")
    assert calls[0].app.name == "bank"
    await agent.ask("BYE", 200)
    stopping = asyncio.create_task(telephony.stop())
    assert (await agent.accept("REGISTER")).get("expires") == "0"
    await stopping


async def test_registration_outlasts_refusals(serve, agent, caplog):
    telephony = await serve(trunks={"pbx": TRUNK})
    for _ in range(2):
        await agent.accept("REGISTER", CHALLENGE, status=401)
    await agent.hears_nothing(1.9)
    assert "trunk pbx: cannot register: 401" in caplog.text
    await agent.accept("REGISTER", "Min-Expires: 3600", status=423)
    assert (await agent.accept("REGISTER", within=5)).get("expires") == "3600"
    await asyncio.sleep(0.1)
    assert telephony.registrations[0].registered
