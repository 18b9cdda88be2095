import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.dialogs import CATCH_ALL, block, show, vxml
from vxml_engine.interpreter.channel import Hypothesis
from vxml_engine.interpreter.prompts import Break, Mark, Speech, Voice
from vxml_engine.interpreter.say_as import say_as
from vxml_engine.interpreter.settings import App
from vxml_engine.interpreter.static_prompts import static_prompts
from vxml_engine.interpreter.trace import AudioFailed, Prompted
from vxml_engine.media.files import encode
from vxml_engine.simulator.actions import Say

TONE = encode(bytes(1600), "audio/x-wav")


async def test_ssml_is_flattened_to_segments(call):
    result = await call(
        block(
            """<prompt><s>One</s><s xml:lang="es-ES">dos</s><break time="250ms"/><mark name="m"/>
            <prosody rate="slow" volume="50"><voice gender="female">three <sub alias="four">4</sub>
            </voice></prosody>
            <phoneme ph="faɪv">five</phoneme><desc>unspoken</desc></prompt>"""
        )
    )
    assert result.prompts == ["One dos three four five"]
    assert result.segments == [
        Speech("One"),
        Speech("dos", Voice("es-ES")),
        Break(0.25),
        Mark("m"),
        Speech("three four", Voice(gender="female", rate=0.8, volume=0.5)),
        Speech("five", phonemes="faɪv"),
    ]


@pytest.mark.parametrize(
    ("attributes", "voice"),
    [
        ('rate="-10%"', Voice(rate=0.9)),
        ('rate="2"', Voice(rate=2)),
        ('pitch="+12st"', Voice(pitch=2)),
        ('pitch="180Hz"', Voice(pitch=1.5)),
        ('volume="silent"', Voice(volume=0)),
        ('rate="1e999" pitch="shrill"', Voice()),
    ],
)
async def test_prosody(call, attributes, voice):
    assert (await call(block(f"<prosody {attributes}>a</prosody>"))).segments == [Speech("a", voice)]


async def test_only_sentences_with_a_value_are_private(call):
    result = await call(block("Thanks. Your code is <value expr=\"'A. B'\"/>s today. Goodbye."))
    assert [(each.text, each.private) for each in result.segments] == [
        ("Thanks.", False),
        ("Your code is A. Bs today.", True),
        ("Goodbye.", False),
    ]


async def test_audio_plays_falls_back_or_is_ignored(call):
    content = """<audio src="a.wav">unheard</audio><audio src="page.wav">one</audio>
        <audio src="none.wav">two</audio>
        <audio expr="undefined">ignored</audio><audio expr="null">ignored</audio>"""
    result = await call(block(content), files={"a.wav": TONE, "page.wav": "<html>Not found</html>"})
    (told,) = result.of(Prompted)
    assert (told.text, told.fallback, len(result.of(AudioFailed))) == ("one two", "unheard one two", 2)
    assert told.audio[0].endswith("/a.wav")
    assert result.segments[0].data == TONE


async def test_a_language_that_does_not_exist(call):
    prompts = '<prompt xml:lang="de-CH">a</prompt><prompt xml:lang="xx-YY">b</prompt>'
    result = await call(CATCH_ALL + block(prompts))
    assert (result.prompts, result.logs) == (["a"], ["error.unsupported.language"])


async def test_a_lexicon_says_how_words_sound(call):
    lexicon = """<lexicon xmlns="http://www.w3.org/2005/01/pronunciation-lexicon" alphabet="ipa">
        <lexeme><grapheme>St</grapheme><alias>Street</alias></lexeme>
        <lexeme><grapheme>St Ives</grapheme><phoneme>sənt aɪvz</phoneme></lexeme></lexicon>"""
    prompt = '<prompt><lexicon uri="a.pls"/>Fore St, St Ives. Stay.</prompt>'
    result = await call(block(prompt), files={"a.pls": lexicon})
    assert result.segments == [
        Speech("Fore Street,"),
        Speech("St Ives", phonemes="sənt aɪvz"),
        Speech(". Stay."),
    ]


async def test_enumerate(call):
    choices = '<choice next="#a">sales</choice><choice next="#a"><audio src="a.wav">help</audio></choice>'
    menu = f'<menu dtmf="true">{{}}<prompt><enumerate/></prompt>{choices}</menu>'
    assert (await call(menu.format(""))).prompts == ["sales; help"]
    keys_only = menu.format('<property name="inputmodes" value="dtmf"/>')
    assert (await call(keys_only)).prompts == ["For sales, press 1. For help , press 2."]
    assert len((await call(menu.format(""), files={"a.wav": TONE})).of(Prompted)[0].audio) == 1


async def test_enumerate_cannot_nest(call):
    menu = '<menu><enumerate><enumerate/></enumerate><choice next="#a">a</choice></menu>'
    assert (await call(CATCH_ALL + menu)).logs == ["error.semantic"]


async def test_foreach_works_on_a_copy_and_needs_an_array(call):
    loop = f'<foreach array="a" item="x"><script>a.pop()</script>{show("x")}</foreach>'
    loop += '<foreach array="1" item="x"/>'
    result = await call(CATCH_ALL + '<var name="a" expr="[1, , 3]"/>' + block(loop))
    assert result.logs == ["1", "undefined", "3", "error.semantic"]


async def test_a_barge_in_reports_the_last_mark_before_it(call):
    form = f"""<form><field name="f" type="boolean">
        <prompt><mark name="a"/><break time="2s"/><mark name="b"/><break time="2s"/><mark name="c"/></prompt>
        <filled>{show("f$.markname", "f$.marktime")}</filled></field></form>"""
    assert (await call(form, Say((Hypothesis("yes"),), barge_in=2.5))).logs == ["b 500"]


async def test_a_hotword_prompt_ignores_other_input(call):
    form = (
        f'<form><field type="boolean"><prompt bargeintype="hotword">Music</prompt></field></form>{CATCH_ALL}'
    )
    assert (await call(form, "something else")).logs == ["noinput"]


async def test_static_prompts_are_the_segments_that_calls_play(call, tmp_path):
    result = await call(vxml(block("Hola,\n  mundo<prompt><value expr='1'/></prompt>"), 'xml:lang="es-ES"'))
    ahead = await static_prompts(App("app", (tmp_path / "index.vxml").as_uri()))
    assert [segment in ahead for segment in result.segments] == [True, False]


@pytest.mark.parametrize(
    ("kind", "form", "text", "english", "spanish"),
    [
        ("digits", None, "407", "four zero seven", "cuatro cero siete"),
        ("characters", None, "b5#", "B five pound", "B cinco numeral"),
        ("cardinal", None, "1,105", "one thousand one hundred five", "mil ciento cinco"),
        ("vxml:number", None, "-2.50", "minus two point five zero", "menos dos punto cinco cero"),
        ("ordinal", None, "3", "third", "tercero"),
        ("number:ordinal", None, "2", "second", "segundo"),
        ("currency", None, "$21.01", "twenty-one dollars and one cent", "veintiún dólares con un centavo"),
        ("vxml:currency", None, "EUR0.5", "fifty cents", "cincuenta céntimos"),
        ("currency", None, "0.999", "one dollar", "un dólar"),
        ("vxml:date", None, "????0704", "July fourth", "cuatro de julio"),
        (
            "date",
            None,
            "1999-12-01",
            "December first, nineteen ninety-nine",
            "primero de diciembre de mil novecientos noventa y nueve",
        ),
        ("date", None, "03/04", "March fourth", "tres de abril"),
        ("date", "dm", "03/04", "April third", "tres de abril"),
        ("vxml:time", None, "0105p", "one oh five P M", "una y cinco de la tarde"),
        ("time", None, "21:30", "nine thirty P M", "nueve y treinta de la noche"),
        ("time", None, "7:00", "seven o'clock", "siete en punto"),
        (
            "vxml:phone",
            None,
            "5550100x2",
            "five five five, zero one zero zero, extension two",
            "cinco cinco cinco, cero uno cero cero, extensión dos",
        ),
        ("vxml:boolean", None, "true", "yes", "sí"),
        ("date", None, "13/13/2020", "13/13/2020", "13/13/2020"),
        ("unknown", None, "as it is", "as it is", "as it is"),
    ],
)
def test_say_as(kind, form, text, english, spanish):
    assert (say_as(text, kind, form, "en-US"), say_as(text, kind, form, "es-MX")) == (english, spanish)


@given(
    st.text("0123456789/-:.,$ ?apx²٣", min_size=1, max_size=40),
    st.sampled_from(["digits", "number", "ordinal", "currency", "date", "time", "telephone"]),
    st.sampled_from([None, "ymd", "my", "nonsense"]),
    st.sampled_from(["en", "es"]),
)
def test_say_as_gives_words_or_leaves_the_text(text, kind, form, language):
    said = say_as(text, kind, form, language)
    assert said == text or not any(each.isdecimal() for each in said)


async def test_a_word_never_spans_markup(call):
    digits = '<say-as interpret-as="digits">{}</say-as>'
    result = await call(block(f"<prompt>PIN{digits.format(12)}{digits.format(3)}.</prompt>"))
    assert result.prompts == [segment.text for segment in result.segments] == ["PIN one two three."]


async def test_speech_markup_in_a_language_that_does_not_exist(call):
    result = await call(CATCH_ALL + block('<prompt><s xml:lang="zz">a</s></prompt>'))
    assert result.logs == ["error.unsupported.language"]
