import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sip_network import sdp as description
from vxml_engine.server.telephony import session_variables
from vxml_engine.sip import headers, info, message, sdp
from vxml_engine.sip.connection import PING, Framer
from vxml_engine.sip.digest import Authenticator, Credentials
from vxml_engine.sip.headers import Address, Via
from vxml_engine.sip.message import Body, Request
from vxml_engine.sip.offer_answer import OfferAnswer
from vxml_engine.sip.trace import masked
from vxml_engine.sip.uri import Uri, escape

FIELDS = [
    ("Via", "SIP/2.0/UDP [::1]:5060;received=::1;branch=z9hG4bK1, SIP/2.0/TCP b"),
    ("From", '"A \\" <b>, c" <sip:a@b>;tag=1'),
    ("To", "sip:c@d"),
    ("Call-ID", "1"),
    ("CSeq", "1 INVITE"),
    ("Diversion", "<tel:1>;reason=no-answer"),
    ("History-Info", "<sip:a@b?Reason=x>;index=1"),
    ("User-to-User", "3432;encoding=hex"),
]
SDP = description("a=ptime:20", "a=rtcp:9", f"a=crypto:1 AES_CM_128_HMAC_SHA1_80 inline:{'K' * 40}").encode()
INVITE = bytes(Request("INVITE", "sip:c@d;aai=1", FIELDS, Body("application/sdp", SDP)))
SYNTAX = st.text('sip:tel@;,=<>"\\[]%?/ .1aé²\t', max_size=30)


@st.composite
def damaged(draw, data):
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(data)))
        patch = draw(
            st.binary(max_size=3) | SYNTAX.map(str.encode) | st.sampled_from([b"\r", b"\n", b"\r\n "])
        )
        data = data[:at] + patch + data[at + draw(st.integers(0, 5)) :]
    return data


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("SIP:*67#@PBX_1:5070;lr", ("sip", "*67#", "pbx_1", 5070, ";lr", "")),
        ("sips:a:password@[2001:db8::1]?x=1", ("sips", "a", "2001:db8::1", None, "", "x=1")),
        ("sip:+1;npdi@h;user=phone", ("sip", "+1;npdi", "h", None, ";user=phone", "")),
        ("sip:h:5060;lr;did=a:b", ("sip", "", "h", 5060, ";lr;did=a:b", "")),
        ("tel:+1-201;ext=2", ("tel", "+1-201", "", None, ";ext=2", "")),
    ],
)
def test_uris(text, parts):
    assert Uri.parse(text) == Uri(*parts)


@given(st.text(min_size=1), st.text(), st.text())
def test_any_text_stays_one_part_of_a_uri(user, parameter, header):
    uri = Uri.parse(f"sip:{escape(user)}@host;a={escape(parameter)}?b={escape(header)}")
    assert (uri.host, uri.pairs(), uri.header("b")) == ("host", [("a", parameter)], header)


@given(st.lists(st.text(st.characters(min_codepoint=32), min_size=1), min_size=1, max_size=3))
def test_any_name_stays_in_its_address(names):
    value = ", ".join(f"{headers.quoted(name)} <sip:a@b;x=,>;Tag={headers.quoted(name)}" for name in names)
    assert [Address.parse(item) for item in headers.split(value)] == [
        (name, "sip:a@b;x=,", {"tag": name}) for name in names
    ]


@given(st.sampled_from(["", "sip:", "tel:", "SIP/2.0/UDP "]), SYNTAX)
def test_values_parse_or_raise_value_error(start, rest):
    for parse in (Address.parse, Via.parse, headers.parameters, headers.number):
        with contextlib.suppress(ValueError):
            parse(start + rest)
    try:
        uri = Uri.parse(start + rest)
    except ValueError:
        return
    assert Uri.parse(str(uri)) == uri


@given(st.text(st.characters(min_codepoint=32)).map(str.strip), st.binary())
def test_a_message_comes_back_as_it_went(value, body):
    parsed = message.parse(bytes(Request("INVITE", "sip:c@d", [*FIELDS, ("X", value)], Body("a/b", body))))
    assert (parsed.fault, parsed.fields[len(FIELDS)], parsed.body) == ("", ("X", value), body)
    assert (parsed.via.host, parsed.sender.name) == ("::1", 'A " <b>, c')


@pytest.mark.parametrize("value", ["a\r\nEvil: 1", "a\nEvil: 1", "a\rEvil: 1"])
def test_no_value_can_add_a_header(value):
    with pytest.raises(ValueError, match="line break"):
        bytes(Request("BYE", "sip:a", [("X", value)]))


@given(damaged(INVITE))
def test_a_damaged_message_is_dropped_refused_or_usable(data):
    assert "K" * 40 not in masked(data) or b"inline:" not in data
    try:
        request = message.parse(data)
        _ = request.uri
    except ValueError:
        return
    bytes(Request("X", "sip:a", request.fields))
    if not request.fault:
        repr(session_variables.inbound("id", request, [])).encode()


@given(
    damaged(b"<sip:a@x?Reason=SIP%3Bcause%3D302&Privacy=history>;index=1;reason=no-answer;screen=yes"),
    damaged(b'"04616363";encoding=hex'),
    damaged(b'Digest realm="r", nonce="n", qop="auth,auth-int", algorithm=MD5, stale=true, username="a"'),
)
def test_damaged_context_and_credentials_raise_nothing(address, user_to_user, digest):
    for name in (b"History-Info", b"Diversion"):
        more = [(name, address), (b"User-to-User", user_to_user)]
        more += [(b"Authorization", digest), (b"WWW-Authenticate", digest)]
        lines = b"".join(b"%s: %s\r\n" % (key, b" ".join(value.splitlines())) for key, value in more)
        request = message.parse(INVITE.replace(b"\r\n", b"\r\n" + lines, 1))
        if not request.fault:
            connection = session_variables.inbound("id", request, [])
            json.dumps([connection.aai, connection.redirect, connection.details])
            assert Authenticator("r", {"a": "b"}, float).verify(request, "h") in ("absent", "stale", "wrong")
            challenge = message.parse(b"SIP/2.0 401 No\r\n" + lines + INVITE.partition(b"\r\n")[2])
            Credentials("a", "b").answer(request, challenge, given := {})
            bytes(Request("INVITE", "sip:a", given.items()))


@given(st.binary(min_size=1), st.sampled_from([b"\r\n", b"\n"]))
def test_a_part_is_found_in_a_nested_multipart_body(data, newline):
    def multipart(boundary, *parts):
        lines = [
            each for kind, body in parts for each in (b"--" + boundary, b"content-TYPE: " + kind, b"", body)
        ]
        return newline.join([*lines, b"--" + boundary + b"--"])

    inner = multipart(b"in", (b"text/plain", b"Content-Type: a/b"), (b"a/b; x=1", data + b"."))
    outer = multipart(b"o o", (b"application/isup", data), (b"multipart/related;\r\n boundary=in", inner))
    request = Request("INVITE", "sip:a", [], Body('Multipart/Mixed; boundary="o o"', outer))
    assert (request.content("a/b"), request.content("c/d")) == (data + b".", None)


@given(damaged(SDP))
def test_a_damaged_offer_is_refused_or_answered_in_kind(data):
    media = OfferAnswer(["PCMU"])
    media.address = ("192.0.2.1", 2000)
    try:
        media.receive_offer(data)
    except ValueError:
        return
    assert len(sdp.parse(media.describe().data)) == len(sdp.parse(data))


@given(damaged(b"Signal=11\r\nDuration=160\r\n"))
def test_an_info_gives_one_key_or_none(body):
    assert info.key_of(Request("INFO", "sip:a", [], Body(info.MEDIA_TYPES[0], body))) in [
        None,
        *"0123456789*#ABCD",
    ]


@given(st.lists(st.binary(max_size=20), max_size=4), st.integers(1, 900), st.sampled_from([b"", PING]))
def test_a_stream_gives_its_messages_however_it_is_cut(bodies, size, between):
    messages = [bytes(Request("INFO", "sip:a", FIELDS[:2], Body("a/b", body))) for body in bodies]
    stream, framer = between.join(messages), Framer()
    found = [each for at in range(0, len(stream), size) for each in framer.feed(stream[at : at + size])]
    assert [each for each in found if each != PING] == messages


@pytest.mark.parametrize("data", [b"A" * 40_000, b"INFO sip:a SIP/2.0\r\nl: 99999\r\n\r\n"])
def test_an_oversized_message_ends_its_stream(data):
    with pytest.raises(ValueError, match="too large"):
        list(Framer().feed(data))


@pytest.mark.parametrize(
    ("target", "field", "body"),
    [
        ("sip:a:SECRET@b", None, None),
        ("sip:a@b;aai=SECRET;postbody=SECRET;voicexml=http://h/a%3Fpin%3DSECRET", None, None),
        ("sip:a@b;account=SECRET;%61ai=SECRET;id=SECRET", ("To", "<sip:a@b;pin=SECRET>;tag=1"), None),
        ("sip:a@b;voicexml=http://h/a%3Bjsessionid%3DSECRET", None, None),
        ("sip:a@b;voicexml=http://user:SECRET%40h/a", None, None),
        ("sip:a@b", ("Refer-To", "<tel:1;ext=SECRET;isub=SECRET>"), None),
        ("sip:a@b", ("Proxy-Authorization", 'Digest response="SECRET"'), None),
        ("sip:a@b", ("Refer-To", "<sip:1;postd=SECRET@b?X-Account=SECRET&Y=SECRET>"), None),
        ("sip:a@b", ("Refer-To", "<sip:1@b?X-Account=SECRET&Y=SECRET>"), None),
        ("sip:a@b;postbody=a%3D1&SECRET@SECRET", None, None),
        ("sip:a@b", ("X-Account", "SECRET"), None),
        ("sip:a@b", None, Body("application/dtmf-relay", b"Signal=SECRET")),
        ("sip:a@b", None, Body("application/x-www-form-urlencoded", b"pin=SECRET")),
        ("sip:a@b", None, Body("application/sdp", b"v=0\r\na=crypto:1 X inline:SECRET;inline:SECRET\r\n")),
    ],
)
def test_the_trace_masks_secrets(target, field, body):
    text = masked(bytes(Request("INVITE", target, [*FIELDS, *filter(None, [field])], body)))
    assert "SECRET" not in text
    assert "Call-ID: 1" in text
    assert "received=::1;branch=z9hG4bK1" in text
