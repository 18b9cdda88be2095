import pytest
from hypothesis import given
from hypothesis import strategies as st

from vxml_engine.events import Event
from vxml_engine.interpreter.destinations import permitted
from vxml_engine.server.telephony.destinations import to_uri, way_to
from vxml_engine.sip.settings import Trunk
from vxml_engine.sip.uri import Uri

PATTERNS = ["tel:+1800*", "sip:*@pbx.example", "sip:q*@acd.example", "2??"]
TRUNKS = [
    Trunk(uri="sip:pbx.example;transport=tcp", numbers=["???"]),
    Trunk(uri="sips:carrier.example", numbers=["+*"]),
]


@pytest.mark.parametrize(
    ("dest", "dialled"),
    [
        ("tel:+1-800-555-0199", "sips:+18005550199@carrier.example;user=phone"),
        ("TEL:+1 (800) 555 0199;postd=pp12", "sips:+18005550199;postd=pp12@carrier.example;user=phone"),
        ("201", "sip:201@pbx.example;transport=tcp"),
        ("sip:Bob@pbx.example;transport=udp", "sip:Bob@pbx.example;transport=tcp"),
        ("sip:q1@acd.example;skill=fr", "sip:q1@acd.example;skill=fr"),
    ],
)
def test_what_is_dialled(dest, dialled):
    assert str(way_to(to_uri(permitted(dest, PATTERNS), ["skill"]), TRUNKS).uri) == dialled


@pytest.mark.parametrize(
    "dest",
    [
        "sip:x@other.example;a=@pbx.example",
        "sip:x@other.example?a=@pbx.example",
        "sip:x@other.example@pbx.example",
        "sip:x%40other.example@pbx.example",
        "sip:x@other.example>,<sip:y@pbx.example",
        "sip:x@pbx.example;maddr=other.example",
        "sip:x@pbx.example;%6daddr=other.example",
        "sip:x@pbx.example:5080",
        "sip:x@pbx.example?Route=%3Csip:other.example%3E",
        "sip:x\r\nEvil: 1@pbx.example",
        "sip:x%0d%0aEvil@pbx.example",
        "sip:1;rn=+1900@pbx.example",
        "sip:dialog@pbx.example;voicexml=http://other.example",
        "tel:+1800@other.example",
        "tel:+1800;rn=+19005550199",
        "tel:+1800;phone-context=+1900",
        "tel:+1800&900",
        "tel:+1800" + "5" * 600,
        "http://pbx.example",
        "",
    ],
)
def test_tricks_are_refused(dest):
    with pytest.raises(Event, match=r"destination|URI"):
        to_uri(permitted(dest, PATTERNS), ["skill"])


PIECES = st.sampled_from(
    [*"@;?:%=<>, \r\n", "sip:", "x", "pbx.example", "other.example", "%40", ";user=", "%3b"]
)


@given(st.lists(PIECES, max_size=6).map("".join), st.lists(PIECES, max_size=3).map("".join))
def test_whatever_is_permitted_goes_to_the_allowed_host(before, after):
    try:
        uri = to_uri(permitted(f"sip:x{before}@pbx.example{after}", ["sip:*@pbx.example"]))
    except Event:
        return
    sent = Uri.parse(str(uri))
    assert (sent.host, sent.port, sent.headers, str(uri).count("@")) == ("pbx.example", None, "", 1)
