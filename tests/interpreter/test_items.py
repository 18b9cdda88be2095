import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.dialogs import CATCH_ALL, dial, show, vxml
from vxml_engine.events import Event
from vxml_engine.interpreter.destinations import permitted
from vxml_engine.interpreter.trace import Prompted

RECORD = f"""<form><record name="m" maxtime="10s" {{}}>
    <filled>{show("m$.duration", "m$.termchar", "m$.maxtime")}</filled></record></form>"""


@pytest.mark.parametrize(
    ("attributes", "actions", "logs"),
    [
        ("", ["/record 3 #"], ["3000 # false"]),
        ("", ["/record 60"], ["10000 undefined true"]),
        ('dtmfterm="false"', ["/record 3 #"], ["3000 undefined false"]),
        ("", ["/dtmf 5", "/record 1"], ["1000 undefined false"]),
        ("", ["/silence"], ["noinput"]),
        ('type="audio/flac"', [], ["error.unsupported.format"]),
    ],
)
async def test_how_a_recording_ends(call, attributes, actions, logs):
    assert (await call(RECORD.format(attributes) + CATCH_ALL, *actions)).logs == logs


async def test_a_recording_survives_the_hangup_that_ends_it(site):
    site.page("/store", vxml(""))
    handler = '<catch event="connection.disconnect.hangup"><submit next="store"/></catch>'
    result = await dial(
        site.page("/", vxml(handler + RECORD.format('type="audio/basic"'))), "/record 2 hangup"
    )
    media_type, sound = site.hits("/store")[0].form["m"]
    assert (media_type, len(sound), result.ended.reason) == ("audio/basic", 16000, "hangup")


async def test_an_utterance_is_recorded_only_when_asked(call):
    form = f"""<form><field name="f" type="boolean">
        <filled>{show("f$.recordingduration", "f$.recordingsize > 0")}
        <var name="copy" expr="application.lastresult$.recording"/><audio expr="copy"/></filled>
        </field></form>"""
    assert (await call(form, "yes")).logs == ["undefined false"]
    result = await call('<property name="recordutterance" value="true"/>' + form, "yes")
    assert (result.logs, len(result.of(Prompted)[0].audio)) == (["350 true"], 1)


TRANSFER = f"""<form><transfer name="t" {{}}><grammar mode="dtmf" root="r"><rule id="r">* *</rule></grammar>
    <filled>{show("t", "t$.duration", "t$.inputmode")}</filled></transfer></form>{CATCH_ALL}"""
DESK = 'dest="tel:+1-800-555-0123"'


@pytest.mark.parametrize(
    ("attributes", "actions", "log", "reason"),
    [
        (DESK, [], "connection.disconnect.transfer", "transfer"),
        (f'{DESK} type="bridge"', ["/transfer answer 30"], "far_end_disconnect 30 undefined", "exit"),
        (
            f'{DESK} bridge="true" maxtime="9s"',
            ["/transfer answer 30"],
            "maxtime_disconnect 9 undefined",
            "exit",
        ),
        (f'{DESK} type="bridge"', ["/dtmf 1", "/dtmf **"], "near_end_disconnect 5 dtmf", "exit"),
        (f'{DESK} type="bridge"', ["/silence"], "noanswer 0 undefined", "exit"),
        (f'{DESK} type="consultation"', ["/hangup"], "connection.disconnect.hangup", "hangup"),
        ('dest="tel:+1900555"', [], "error.connection.noauthorization", "exit"),
        ('dest="tel:front desk"', [], "error.connection.baddestination", "exit"),
        ('dest="mailto:a@example.com"', [], "error.unsupported.uri", "exit"),
    ],
)
async def test_transfer_outcomes(call, attributes, actions, log, reason):
    result = await call(TRANSFER.format(attributes), *actions, allow_transfers=("tel:+1800*",))
    assert (result.logs, result.ended.reason) == ([log], reason)


async def test_a_transfers_attributes_reach_the_channel(call):
    attributes = (
        'destexpr="\'tel:+1 (800) 555-0123\'" aaiexpr="6 * 7" connecttimeout="9s" type="consultation"'
    )
    (request,) = (await call(TRANSFER.format(attributes))).channel.requests
    assert (request.dest, request.aai, request.connecttimeout) == ("tel:+18005550123", "42", 9)


@pytest.mark.parametrize(
    ("dest", "plain"),
    [
        ("tel://+1.800.555.0123;postd=pp12", "tel:+18005550123;postd=pp12"),
        ("phone://+18005550123", "tel:+18005550123"),
        ("204", "tel:204"),
        ("tel:204pp12#", "tel:204;postd=pp12#"),
        ("SIP:desk@pbx.example.com;transport=tcp", "sip:desk@pbx.example.com;transport=tcp"),
    ],
)
def test_destinations_in_their_many_spellings(dest, plain):
    assert permitted(dest, ["tel:+1-800-*", "tel:2[0-4]?", "sip:*@pbx.example.com"]) == plain


@pytest.mark.parametrize(
    "dest",
    [
        "tel:+1900555;x=tel:+1800",
        "sip:a@other.example.com;x=@pbx.example.com",
        "sip:a@other.example.com?x=@pbx.example.com",
        "sip:a@other.example.com@pbx.example.com",
        "sip:a@pbx.example.com;maddr=other.example.com",
        "sip:a@pbx.example.com?Route=other.example.com",
        "sip:a@pbx.example.com\r\nVia: x",
        "tel:+1800\n",
    ],
)
def test_nothing_added_to_a_destination_gets_it_past_the_policy(dest):
    with pytest.raises(Event, match=r"malformed|no --allow-transfer"):
        permitted(dest, ["tel:+1800*", "sip:*@pbx.example.com"])


@given(st.text(max_size=30).map("sip:".__add__) | st.text("tel:+0123;=,-\r\n <>", max_size=20))
def test_a_permitted_destination_is_one_plain_token(dest):
    try:
        plain = permitted(dest, ["*"])
    except Event as refusal:
        assert refusal.name in ("error.connection.baddestination", "error.unsupported.uri")
    else:
        assert plain.isascii()
        assert not set(plain) & set(' <>"\r\n')


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    package = tmp_path / "site-packages"
    (package / "shop-1.dist-info").mkdir(parents=True)
    (package / "shop-1.dist-info" / "METADATA").write_text("Name: shop\nVersion: 1\n")
    points = "[vxml_engine.objects]\nshop/price = shop:price\nshop/stall = shop:stall\n"
    (package / "shop-1.dist-info" / "entry_points.txt").write_text(points)
    (package / "shop.py").write_text(
        "import asyncio\n"
        "def price(call): return {'total': call.params['count'] * int(call.data)}\n"
        "async def stall(call): await asyncio.Future()\n"
    )
    monkeypatch.syspath_prepend(package)
    yield
    sys.modules.pop("shop", None)


@pytest.mark.parametrize(
    ("attributes", "log"),
    [
        ('classid="method://shop/price" data="unit.txt"', "12"),
        ('classid="shop/price"', "error.semantic"),
        ('classid="shop/stall" fetchtimeout="1ms"', "error.noresource"),
        ('classid="shop/other"', "error.unsupported.objectname"),
    ],
)
async def test_an_object_is_a_plugin(call, plugins, attributes, log):
    item = f'<object name="o" {attributes}><param name="count" expr="3"/>'
    item += f"<filled>{show('o.total')}</filled></object>"
    assert (await call(f"<form>{item}</form>{CATCH_ALL}", files={"unit.txt": "4"})).logs == [log]
