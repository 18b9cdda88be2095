"""Routing, fallback, session variables and RFC 5552."""

import pytest

from tests.support.sip_network import PHONE, SERVER, sdp

pytestmark = pytest.mark.looptime

DIALOG = f"sip:dialog@{SERVER}"


@pytest.mark.parametrize(
    ("user", "app"),
    [
        ("bank", "bank"),
        ("Bank", "bank"),
        ("%2B18005550199", "bank"),
        ("1-800-555-0199;npdi", "bank"),
        ("77", "menu"),
    ],
)
async def test_routes(serve, phone, calls, user, app):
    await serve(routes={"+1800*": "bank", "*": "menu"})
    await phone.call(target=f"sip:{user}@{SERVER};user=phone")
    assert calls[0].app.name == app


async def test_the_request_uri_wins_over_to(serve, phone, calls):
    await serve(routes={"100": "menu", "200": "bank"})
    phone.to = f"<sip:100@{SERVER}>"
    await phone.call(target=f"sip:200@{SERVER}")
    assert calls[0].app.name == "bank"


@pytest.mark.parametrize("user", ["broken", "5"])
async def test_the_fallback_app(serve, phone, calls, user):
    await serve(routes={"5": "missing"}, fallback={"app": "menu"})
    await phone.call(target=f"sip:{user}@{SERVER}")
    assert (calls[0].app.name, calls[0].started) == ("menu", 1)


@pytest.mark.parametrize(("fallback", "said"), [({}, "sorry"), ({"prompt": "Closed."}, "Closed.")])
async def test_an_app_that_cannot_start_says_so(serve, phone, calls, fallback, said):
    await serve(fallback=fallback)
    await phone.call(target=f"sip:broken@{SERVER}")
    await phone.accept("BYE")
    assert (calls[0].said, calls[0].started) == ([said], 0)


@pytest.mark.parametrize(("status", "said"), [(202, ["Hold on."]), (405, ["Hold on.", "sorry"])])
async def test_the_fallback_destination(serve, phone, calls, status, said):
    await serve(fallback={"prompt": "Hold on.", "destination": "sip:desk@pbx.example"})
    await phone.call(target=f"sip:broken@{SERVER}")
    assert (await phone.accept("REFER", status=status)).get("refer-to") == "<sip:desk@pbx.example>"
    await phone.accept("BYE", within=3)
    assert calls[0].said == said


async def test_session_variables(serve, phone, calls):
    await serve()
    await phone.call(
        "Diversion: <tel:+2>;reason=no-answer;privacy=full, <tel:+1>;reason=user-busy",
        "User-to-User: 04616363743d3432;encoding=hex",
        "X-Queue: a",
        "X-Queue: b",
        body=sdp("a=sendonly"),
    )
    connection = calls[0].connection
    assert (connection.local_uri, connection.remote_uri) == (f"sip:menu@{SERVER}", f"sip:+15550100@{PHONE}")
    assert (connection.protocol, connection.version, connection.aai) == ("sip", "2.0", "acct=42")
    assert connection.redirect == (
        {"uri": "tel:+1", "pi": False, "reason": "user busy"},
        {"uri": "tel:+2", "pi": True, "reason": "no reply"},
    )
    assert connection.details["headers"]["x-queue"] == "a,b"
    assert connection.details["headers"]["call-id"] == phone.call_id
    [media] = connection.details["media"]
    assert (media["direction"], media["format"][0]) == ("sendonly", {"name": "audio/PCMU", "rate": "8000"})


async def test_history_info(serve, phone, calls):
    await serve()
    first = "sip:a@x?Reason=SIP%3Bcause%3D302&Privacy=history"
    await phone.call(f"History-Info: <{first}>;index=1, <sip:b@x>;index=1.1")
    assert calls[0].connection.redirect == (
        {"uri": "sip:b@x", "pi": False},
        {"uri": first, "pi": True, "reason": "SIP;cause=302"},
    )


async def test_an_invite_names_its_document(serve, phone, calls):
    await serve()
    url = "http://allowed.example/a.vxml%3fq%3d%2520"
    await phone.call(
        target=f'{DIALOG};VoiceXML={url};method=POST;postbody=a%3d1%26b%3d%2526;maxage=0;aai=%7b"x":1%2c"y":true%7d'
    )
    start = calls[0].app.start
    assert calls[0].app.url == start.url == "http://allowed.example/a.vxml?q=%20"
    assert (start.method, start.fields, start.maxage) == ("POST", (("a", "1"), ("b", "&")), 0)
    assert calls[0].connection.aai == calls[0].connection.details["requesturi"]["aai"] == {"x": 1, "y": True}


@pytest.mark.parametrize("page", ["index.vxml", "pages/loans.vxml"])
async def test_a_served_apps_url_runs_with_its_settings(serve, phone, calls, page):
    await serve()
    await phone.call(target=f"{DIALOG};voicexml=http://apps.example/bank/{page}")
    assert calls[0].app.name == "bank"


@pytest.mark.parametrize(
    ("parameters", "status"),
    [
        ("", 400),
        (";voicexml=http://allowed.example/a;VOICEXML=http://allowed.example/b", 400),
        (";voicexml=http://allowed.example/a;method=put", 400),
        (";voicexml=http://allowed.example/a;maxage=soon", 400),
        (";voicexml=http://other.example/a", 403),
        (";voicexml=http://allowed.example%40other.example/a", 403),
        (";voicexml=file:///srv/other.vxml", 403),
        (";voicexml=file:%00", 403),
        (";voicexml=other.vxml", 403),
        (";voicexml=http://allowed.example/broken", 500),
    ],
)
async def test_a_document_that_cannot_be_run(serve, phone, calls, parameters, status):
    await serve(fallback={"app": "menu"})
    response = await phone.ask("INVITE", status, body=sdp(), target=DIALOG + parameters)
    assert response.get("warning").startswith("399 ")
    assert not any(call.app for call in calls)


@pytest.mark.parametrize(
    ("values", "body"),
    [
        ({}, b""),
        ({"__reason": "exit", "id": 1234, "pin": 9999}, b"id=1234&pin=9999&__reason=exit"),
        ({"__exit": "é&\r\nX: 1"}, b"__exit=%22%C3%A9%26%5Cr%5CnX%3A+1%22"),
        ({"big": "x" * 99_999}, b"__reason=_too_large"),
    ],
)
async def test_exit_values_are_in_the_bye(serve, phone, calls, values, body):
    await serve()
    await phone.call()
    calls[0].line.hang_up(values)
    bye = await phone.accept("BYE")
    assert bye.body == body
    assert bye.get("content-type") == ("application/x-www-form-urlencoded;charset=utf-8" if body else "")
