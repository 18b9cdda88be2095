import pytest

from tests.support.dialogs import block, dial, vxml
from vxml_engine.interpreter.trace import Fetched, Heard, Prompted, Thrown, mask, outline_url
from vxml_engine.media.files import encode

PIN = "8642"
ASK = '<form id="login"><field name="pin" type="digits?length=4"><filled>{}</filled></field></form>'


@pytest.mark.parametrize("entry", [f"/dtmf {PIN}", "eight six four two"])
@pytest.mark.parametrize(
    "use",
    [
        'You said <value expr="pin"/> <say-as interpret-as="digits"><value expr="pin"/></say-as>',
        "<audio expr=\"pin + '.wav'\"/><audio expr=\"'no/' + pin\"/>",
        '<log expr="pin"><value expr="pin$.utterance"/></log>',
        '<submit next="echo"/>',
        '<submit next="echo" method="post"/>',
        '<submit next="missing"/>',
        '<submit next="moved"/>',
        "<goto expr=\"'accounts/' + pin\"/>",
        "<goto expr=\"'missing/' + pin$.utterance\"/>",
        "<goto expr=\"'#' + pin\"/>",
        '<goto expritem="pin"/>',
        "<goto expr=\"'http://127.0.0.1:1/?' + pin\"/>",
        '<throw event="error.pin" messageexpr="pin"/>',
        "<throw eventexpr=\"'pin.' + pin\"/>",
        "<script>throw pin</script>",
        '<exit namelist="pin"/>',
        '<assign name="dest" expr="\'tel:5;postd=\' + pin"/><goto next="#away"/>',
        '<assign name="dest" expr="\'x-pin:\' + pin"/><goto next="#away"/>',
    ],
)
async def test_a_pin_is_in_the_clear_trace_and_nowhere_in_the_masked_one(site, use, entry):
    generated = vxml(block(f"Your PIN is {PIN}<log label='{PIN}'>{PIN}</log><audio src='{PIN}.wav'/>"))
    site.page("/echo", generated)
    site.page(f"/accounts/{PIN}", generated)
    site.page("/moved", "", 302, Location=f"/accounts/{PIN}")
    site.page(f"/{PIN}.wav", encode(bytes(160), "audio/x-wav"))
    away = '<var name="dest"/><form id="away"><transfer destexpr="dest"/></form>'
    result = await dial(site.page("/", vxml(ASK.format(use) + away)), entry)
    masked = repr([mask(event) for event in result.events]).replace(site.url, "")
    masked = "".join(part.partition(",")[2] for part in f",{masked}".split("seconds="))
    assert PIN in repr(result.events)
    assert PIN not in masked
    assert "eight" not in masked


async def test_a_pin_read_back_from_one_file_for_each_digit(site):
    each = """<foreach item="digit" array="pin.split('')"><audio expr="'say/' + digit"/></foreach>"""
    result = await dial(site.page("/", vxml(ASK.format(each))), "/dtmf 1270")
    assert [mask(event).url for event in result.of(Fetched)[1:]] == [f"{site.url}/say/***"] * 4


async def test_a_masked_prompt_keeps_its_fixed_words(call):
    (told,) = (await call(block('Your code is <value expr="1"/>.'))).of(Prompted)
    assert mask(told).text == "Your code is ***."


@pytest.mark.parametrize(
    ("settings", "utterance"),
    [
        ({}, "***"),
        ({"safe_fields": ("other",)}, "***"),
        ({"safe_fields": ("login.p*",)}, PIN),
        ({"properties": {"vxml.sensitive": "false"}}, PIN),
    ],
)
async def test_a_field_may_be_marked_safe(call, settings, utterance):
    (heard,) = (await call(ASK.format(""), f"/dtmf {PIN}", **settings)).of(Heard)
    assert mask(heard).utterance == utterance


async def test_keys_that_spill_from_a_private_field_into_safe_ones_stay_masked(call):
    fields = "".join(f'<field name="{name}" type="digits?length=1">Which one now?</field>' for name in "abc")
    form = f'<form><field name="pin" type="digits?length=4"/>{fields}</form>'
    result = await call(form, f"/dtmf {PIN}97", "/dtmf 3", safe_fields=("?",))
    assert [mask(each).utterance for each in result.of(Heard)] == ["***", "***", "***", "3"]


@pytest.mark.parametrize(
    ("url", "outline"),
    [
        (
            "https://me:secret@ivr.example.com:8443/v2/menu.jsp;jsessionid=A?pin=1#x",
            "https://ivr.example.com:8443/v2/menu.jsp",
        ),
        ("http://10.0.0.1/accounts/99-88/menu", "http://10.0.0.1/accounts/***/menu"),
        ("file:///srv/2027/index.vxml?pin=1", "file:///srv/2027/index.vxml"),
    ],
)
def test_url_outlines(url, outline):
    assert outline_url(url) == outline


@pytest.mark.parametrize("rewritten", [False, True])
@pytest.mark.parametrize("audio", ['<audio src="say/{}.wav"/>', "<audio expr=\"'say/{}.wav'\"/>"])
async def test_a_pin_read_back_by_a_page_that_the_server_made(site, audio, rewritten):
    files = "".join(map(audio.format, "1270"))
    site.page("/confirm", vxml(block(files + "<data srcexpr=\"'say/' + 7\"/>")))
    rewrites = {f"{site.url}/say/": f"{site.url}/say/en/"} if rewritten else {}
    start = site.page("/", vxml(ASK.format('<submit next="confirm"/>')))
    result = await dial(start, "/dtmf 1270", rewrites=rewrites)
    assert [mask(each).url for each in result.of(Fetched)[2:6]] == [f"{site.url}/***/***"] * 4
    assert "/7" not in mask(result.ended).message.replace(site.url, "")


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ('<form><transfer dest="tel:5"/></form>', "no --allow-transfer pattern matches the destination"),
        (block('<goto next="gone.vxml"/>'), "gone.vxml: No such file or directory"),
        (block('<throw event="error.badfetch" message="mine"/>'), "***"),
        (block("<script>throw 'mine'</script>"), "***"),
    ],
)
async def test_an_error_that_the_app_catches_keeps_the_platform_s_cause(call, form, cause):
    (thrown,) = (await call("<error><exit/></error>" + form, allow_transfers=())).of(Thrown)
    assert mask(thrown).message.endswith(cause)
