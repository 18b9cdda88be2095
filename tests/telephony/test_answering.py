import asyncio

import pytest

from tests.support.sip_network import PHONE, SERVER, Peer, WireFlow, sdp

pytestmark = pytest.mark.looptime


async def test_a_call_starts_on_the_ack_and_leaves_nothing_behind(serve, phone, calls):
    endpoint = (await serve()).endpoint
    answer = await phone.ask("INVITE", 200, body=sdp())
    assert answer.get("x-vxml-call") == calls[0].id
    assert f"c=IN IP4 {SERVER}\r\nt=0 0\r\nm=audio 20000 RTP/AVP 0 101".encode() in answer.body
    assert calls[0].stream.parameters.remote == (PHONE, 4000)
    assert not (calls[0].started or calls[0].stream.parameters.sending)
    phone.send("ACK")
    await phone.hears_nothing()
    assert calls[0].stream.parameters.sending
    assert calls[0].started == 1
    await phone.ask("BYE", 200, "Reason: Q.850;cause=16")
    await phone.hears_nothing()
    assert (calls[0].left, calls[0].message) == ("", "Q.850;cause=16")
    assert (endpoint.dialogs, endpoint.servers, endpoint.clients) == ({}, {}, {})


async def test_repeated_requests_are_answered_again_but_acted_on_once(serve, phone, calls):
    await serve()
    first = await phone.ask("INVITE", 200, body=sdp())
    phone.send_bytes(invite := phone.last)
    assert bytes(await phone.expect(200)) == bytes(first)
    phone.send("ACK")
    await asyncio.sleep(5)
    phone.send_bytes(invite)
    await phone.ask("INFO", 200, body="Signal=5\r\nDuration=160", kind="application/dtmf-relay")
    phone.send_bytes(phone.last)
    await phone.expect(200)
    await phone.ask("BYE", 200)
    phone.send_bytes(phone.last)
    await phone.expect(200)
    assert [(call.started, call.stream.keys) for call in calls] == [(1, "5")]


async def test_a_key_by_info_that_was_overtaken_still_counts(serve, phone, calls):
    await serve()
    await phone.call()
    phone.cseq = 5
    await phone.ask("INFO", 200, body="10", kind="application/dtmf")
    phone.cseq = 3
    await phone.ask("INFO", 200, body="Signal= #", kind="application/dtmf-relay")
    await phone.ask("INFO", 415, body="<x/>", kind="application/xml")
    await phone.ask("INFO", 200)
    assert calls[0].stream.keys == "*#"


async def test_without_an_ack_the_200_is_repeated_and_then_the_call_ends(serve, phone, calls):
    endpoint = (await serve()).endpoint
    now = asyncio.get_running_loop().time
    await phone.ask("INVITE", 200, body=sdp())
    start, times = now(), []
    for _ in range(10):
        await phone.expect(200, within=5)
        times.append(round(now() - start, 1))
    assert times == [0.5, 1.5, 3.5, 7.5, 11.5, 15.5, 19.5, 23.5, 27.5, 31.5]
    await phone.accept("BYE")
    await phone.hears_nothing()
    assert (calls[0].started, calls[0].left, endpoint.dialogs) == (0, "no-ack", {})


async def test_our_bye_waits_for_the_ack_and_is_repeated_until_it_times_out(serve, phone, calls):
    endpoint = (await serve()).endpoint
    await phone.ask("INVITE", 200, body=sdp())
    calls[0].line.hang_up({})
    await phone.hears_nothing(0.3)
    phone.send("ACK")
    await asyncio.sleep(60)
    assert [message.method for message in phone.inbox] == ["BYE"] * 11
    assert (endpoint.dialogs, endpoint.clients) == ({}, {})


async def test_cancel_while_a_slow_app_rings(serve, phone, calls):
    await serve()
    phone.send("INVITE", body=sdp(), target=f"sip:slow@{SERVER}")
    await phone.expect(180, within=2)
    phone.send("CANCEL", branch=phone.branch)
    await asyncio.sleep(0.1)
    assert {(each.status, each.cseq.method) for each in phone.inbox} == {(200, "CANCEL"), (487, "INVITE")}
    phone.inbox.clear()
    await phone.expect(487)
    phone.send("ACK", branch=phone.branch)
    await phone.hears_nothing()
    assert (calls[0].started, calls[0].left) == (0, "cancelled")


async def test_cancel_after_the_answer_changes_nothing(serve, phone, calls):
    await serve()
    phone.send("INVITE", body=sdp())
    await phone.expect(200)
    await phone.ask("CANCEL", 200, branch=phone.branch)
    assert calls[0].left is None


@pytest.mark.parametrize(
    ("method", "status", "headers", "options", "told"),
    [
        ("INVITE", 404, [], {"target": f"sip:nobody@{SERVER}"}, "sip.routes"),
        ("INVITE", 420, ["Require: 100rel, timer"], {}, "Unsupported: 100rel\r"),
        ("INVITE", 488, [], {"body": sdp(formats="18")}, "PCMU, PCMA, G722"),
        ("INVITE", 488, [], {"body": "nonsense"}, "v=0"),
        ("INVITE", 415, [], {"body": "hello", "kind": "text/plain"}, "Accept: application/sdp"),
        ("INVITE", 416, [], {"target": "mailto:a@b"}, "tel:"),
        ("INVITE", 422, ["Supported: timer", "x: 30"], {}, "Min-SE: 90"),
        ("INVITE", 400, ["no colon here"], {}, "malformed"),
        ("INVITE", 400, ["Content-Length: 9999"], {}, "Content-Length"),
        ("INVITE", 400, ["Record-Route: <nonsense>"], {}, "Record-Route"),
        ("OPTIONS", 200, [], {}, "Allow: INVITE"),
        ("SUBSCRIBE", 405, [], {}, "Allow: INVITE"),
        ("BYE", 481, [], {}, "Does Not Exist"),
        ("CANCEL", 481, [], {}, "Does Not Exist"),
    ],
)
async def test_the_right_response_holds_no_state(serve, phone, calls, method, status, headers, options, told):
    endpoint = (await serve()).endpoint
    response = await phone.ask(method, status, *headers, **options)
    assert told in bytes(response).decode()
    await phone.hears_nothing(1)
    assert (calls, endpoint.servers) == ([], {})


async def test_a_full_or_draining_server_says_503_and_keeps_its_calls(serve, phone, agent, calls):
    telephony = await serve()
    await phone.call()
    calls.full = True
    assert (await agent.ask("INVITE", 503, body=sdp())).get("retry-after")
    calls.full, telephony.draining = False, True
    await agent.ask("INVITE", 503, body=sdp())
    await agent.ask("OPTIONS", 503)
    await phone.ask("OPTIONS", 200)
    assert calls[0].left is None


async def test_a_lasting_backlog_turns_new_calls_away_until_it_clears(serve, wire, phone, calls, monkeypatch):
    await serve()
    with monkeypatch.context() as patch:
        patch.setattr(WireFlow, "waited", lambda flow: 0.3)
        await phone.call()
        for port in range(6000, 6010):
            (late := Peer(wire, port=port)).send("INVITE", body=sdp())
            await asyncio.sleep(0.1)
        assert (await late.expect(503)).get("retry-after")
        assert (len(calls), calls.refused) == (5, 6)
        await phone.ask("BYE", 200)
    await Peer(wire, port=7000).call()


async def test_stopping_hangs_up(serve, phone, calls):
    telephony = await serve()
    await phone.call()
    await telephony.stop()
    await phone.expect("BYE")


async def test_record_route_is_echoed_and_followed(serve, wire, phone, calls):
    await serve()
    proxy = Peer(wire, "192.0.2.99", 5080)
    routes = ["<sip:192.0.2.99:5080;lr;did=a:b+c>", '"Edge, B" <sip:edge.example;lr>', "<sip:far.example;lr>"]
    answer = await phone.call(f"Record-Route: {routes[0]}, {routes[1]}", f"Record-Route: {routes[2]}")
    assert answer.items("record-route") == routes
    calls[0].line.hang_up({})
    bye = await proxy.accept("BYE")
    assert (bye.target, bye.items("route")) == (f"sip:peer@{PHONE}:5060", routes)


async def test_a_strict_router_gets_its_own_uri(serve, phone, calls):
    await serve()
    await phone.call(f"Record-Route: <sip:{PHONE}>")
    calls[0].line.hang_up({})
    bye = await phone.accept("BYE")
    assert (bye.target, bye.items("route")) == (f"sip:{PHONE}", [phone.contact])


async def test_a_phone_behind_nat_is_reached_where_it_called_from(serve, wire, calls):
    await serve()
    phone = Peer(wire, PHONE, 40123)
    phone.via, phone.contact = "10.0.0.7:5060;rport", "<sip:peer@10.0.0.7:5060>"
    answer = await phone.call()
    assert (answer.via.parameters["received"], answer.via.parameters["rport"]) == (PHONE, "40123")
    calls[0].line.hang_up({})
    await phone.accept("BYE")


async def test_without_rport_the_response_goes_to_the_port_in_via(serve, wire, phone):
    await serve()
    sender = Peer(wire, PHONE, 50000)
    sender.via = PHONE
    sender.send("OPTIONS")
    await phone.expect(200)


async def test_the_advertised_address_is_for_peers_outside(serve, phone, agent):
    await serve(advertise="203.0.113.5", local_networks=[agent.address[0]])
    for peer, host in ((phone, "203.0.113.5"), (agent, SERVER)):
        answer = await peer.call()
        assert answer.get("contact") == f"<sip:{host}:5060>"
        assert f"c=IN IP4 {host}\r".encode() in answer.body


async def test_compact_headers_a_tel_uri_and_a_multipart_body(serve, phone, calls):
    await serve(routes={"+1800555*": "bank"})
    body = (
        "--b\r\nContent-Type: application/isup\r\n\r\n\x01\x00\x49\r\n"
        f"--b\r\nContent-Type: application/sdp\r\n\r\n{sdp(formats='8')}\r\n--b--\r\n"
    )
    phone.send_bytes(
        f"INVITE tel:+1-800-555-0199 SIP/2.0\r\nv: SIP/2.0/UDP {PHONE};branch=z9hG4bKc\r\n"
        "f: J\xf6rg\r\n <tel:+15550100>;tag=1\r\nt: <tel:+1-800-555-0199>\r\ni: c\r\nCSEQ : 1 INVITE\r\n"
        f"m: <sip:{PHONE}>\r\nc: multipart/mixed;boundary=b\r\nl: {len(body)}\r\n\r\n{body}".encode("latin-1")
    )
    assert b"J\xf6rg" in bytes(await phone.expect(200))
    assert (calls[0].app.name, calls[0].stream.parameters.codec) == ("bank", "PCMA")
    assert calls[0].connection.details["headers"]["from"] == "Jörg <tel:+15550100>;tag=1"


async def test_garbage_disturbs_no_call(serve, phone, agent, calls):
    await serve()
    await phone.call()
    for data in (b"", b"\xff\x00" * 99, b"INVITE sip:a@b SIP/2.0\r\n\r\n", phone.last + b"x" * 40_000):
        agent.send_bytes(data)
    await agent.hears_nothing(1)
    await phone.ask("BYE", 200)
