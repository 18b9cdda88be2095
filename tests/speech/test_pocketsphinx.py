import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.needs import shared
from tests.support.speech import ZIP, clips, grammar, hiss, listening_for, silence, sound_of, tone
from vxml_engine.events import Event
from vxml_engine.grammar.base import OpenSpeech
from vxml_engine.grammar.robust import tolerant
from vxml_engine.interpreter.channel import Listening
from vxml_engine.interpreter.prompts import Voice
from vxml_engine.interpreter.recognition import understand
from vxml_engine.speech.client import SpeechClient
from vxml_engine.speech.interfaces import CALLER, Choice
from vxml_engine.speech.pcm import to_frames, to_pcm, to_samples
from vxml_engine.speech.recognition import recognizer
from vxml_engine.speech.sphinx.frontend import FrontEnd
from vxml_engine.speech.sphinx.language_model import to_arpa
from vxml_engine.speech.sphinx.pronunciation import pronunciations
from vxml_engine.speech.sphinx.recognizer import WEIGHTS, read_weights
from vxml_engine.speech.sphinx.training.lines import in_noise

COMMANDS = ("yes", "no", "repeat", "stop", "help", "start", "go")
LEXICON = """<?xml version="1.0" encoding="ISO-8859-1"?>
<lexicon version="1.0" xmlns="http://www.w3.org/2005/01/pronunciation-lexicon" alphabet="ipa">
  <lexeme><grapheme>Qx7</grapheme><phoneme>ɹɪˈpiːt</phoneme></lexeme>
  <lexeme><grapheme>SQL</grapheme><alias>sequel</alias>
    <phoneme alphabet="x-arpabet">EH1 S K Y UW1 EH1 L</phoneme></lexeme>
</lexicon>"""


def srgs(folder, body, header=""):
    (path := folder / "test.grxml").write_text(
        '<grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0" xml:lang="en-US" root="r">'
        f'{header}<rule id="r">{body}</rule></grammar>',
        encoding="utf-8",
    )
    return grammar(path)


async def accepted(speech, sound, listening):
    guesses = (await speech.recognize(sound, listening)).input.hypotheses
    return guesses[0].utterance if guesses and guesses[0].confidence >= 0.5 else None


@pytest.mark.parametrize("text", ["airline", "hotel", "rental car"])
async def test_it_understands_the_embedded_synthesiser(speech, text):
    assert (
        await accepted(speech, await speech.say(text), listening_for("airline", "hotel", "rental car"))
        == text
    )


@pytest.mark.parametrize("gain", [0.2, 4])
async def test_the_level_of_the_line_does_not_matter(speech, recorded, gain):
    for sound, _ in recorded("repeat")[:4]:
        assert await accepted(speech, to_pcm(to_samples(sound) * gain), listening_for(*COMMANDS)) == "repeat"


async def test_music_beeps_and_bursts_of_noise_are_rejected(speech):
    tune = b"".join(tone(0.25, hertz=hertz) for hertz in (262, 330, 392, 523))
    fading = [to_pcm(to_samples(hiss(0.3, 6000, seed)) * np.exp(-np.arange(2400) / 700)) for seed in range(3)]
    for sound in [tune, tone(0.3, hertz=1000), hiss(0.8, 3000), *fading]:
        assert await accepted(speech, hiss(0.5, 10) + sound + hiss(2, 10), listening_for(*COMMANDS)) is None


async def test_a_phrase_that_only_begins_like_the_grammar_is_rejected(speech, recorded):
    sound, _ = recorded("one five one four three", "zip")[0]
    assert await accepted(speech, sound, listening_for("one", "help", completetimeout=0.8)) is None


async def test_long_numbers_in_loud_noise_are_seldom_accepted_wrongly(speech):
    folder, random = shared("speech"), np.random.default_rng(3)
    listening, wrong = Listening((await grammar("builtin:grammar/digits?minlength=7;maxlength=10"),)), 0
    for clip in clips(folder, "phone")[:12]:
        noisy = in_noise(to_samples(sound_of(folder, clip)), random, decibels=9, tilt=0)
        wrong += await accepted(speech, to_pcm(noisy), listening) not in (None, clip["text"])
    assert wrong <= 2


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("the phone", "phone"),
        ("it's my phone", "phone"),
        ("probably the internet", "internet"),
        ("not the phone", None),
        ("it isn't the internet", None),
    ],
)
async def test_robust_parsing_hears_a_phrase_amid_fillers(speech, text, meant):
    listening = Listening((tolerant(*listening_for("internet", "phone", "television").grammars),))
    heard = (await speech.recognize(await speech.say(text, Voice(name=CALLER)), listening)).input
    assert next((each.interpretation for each in understand(heard, listening)), None) == meant


async def test_garbage_takes_up_the_rest_of_what_was_said(speech, recorded, tmp_path):
    spotting = await srgs(
        tmp_path, '<ruleref special="GARBAGE"/><one-of><item>repeat</item><item>help</item></one-of>'
    )
    (before, end), (word, _) = recorded("one five one four three", "zip")[0], recorded("repeat")[0]
    sound = before[: int(end * 8000) * 2] + word[6400:]
    assert await accepted(speech, sound, Listening((spotting,), completetimeout=0.8)) == "repeat"


async def test_barge_in_over_an_echo_keeps_the_first_syllable(speech, settings, recorded):
    prompt = to_samples(await speech.say("Please say yes or no, or say help if you need any help at all."))
    for sound, end in recorded("repeat")[:3]:
        caller = np.concatenate([np.zeros(16000), to_samples(sound)])
        barged, sent = [], np.zeros(len(caller) + 800)
        listener = (
            SpeechClient.in_process()
            .line(settings)
            .listen(listening_for(*COMMANDS), lambda b=barged: b.append(1))
        )
        began = None
        for at in range(0, len(caller) - 160, 160):
            if not barged:
                sent[800 + at : 960 + at], began = prompt[at : at + 160], at / 8000
            listener.feed(
                to_pcm(caller[at : at + 160] + sent[at : at + 160] / 10), to_pcm(sent[800 + at : 960 + at])
            )
            await listener.caught_up()
        assert 2.2 < began < 2 + end
        best = listener.result.result().hypotheses[0]
        assert best.utterance == "repeat"
        assert best.confidence >= 0.7


async def test_the_n_best_list_is_in_the_grammar_and_in_order(speech, recorded):
    sound, _ = recorded("one five two three nine", "zip")[0]
    listening = Listening((await grammar(ZIP),))
    (only,) = (await speech.recognize(sound, listening)).input.hypotheses
    guesses = (await speech.recognize(sound, replace(listening, maxnbest=3))).input.hypotheses
    assert guesses[0] == only
    assert 2 <= len({guess.utterance for guess in guesses}) == len(guesses) <= 3
    assert all(len(guess.utterance.split()) == 5 for guess in guesses)
    assert guesses[0].confidence > guesses[1].confidence >= guesses[-1].confidence


async def test_a_grammars_weight_decides_between_words_that_sound_alike(speech, recorded):
    grammars = listening_for("no").grammars + listening_for("know").grammars
    sound, _ = recorded("no")[0]
    for weights, word in [((1, 0.5), "no"), ((0.5, 1), "know")]:
        heard = (await speech.recognize(sound, Listening(grammars, weights=weights))).input
        assert heard.hypotheses[0].utterance == word


async def test_free_text_is_heard_beside_a_closed_grammar(speech, recorded):
    listening = Listening((await grammar("builtin:grammar/text"), *listening_for("repeat").grammars))
    assert await accepted(speech, recorded("repeat")[0][0], listening) == "repeat"
    assert await accepted(speech, recorded("yes")[0][0], listening) == "yes"


async def test_examples_make_a_language_model_that_goes_beyond_them(speech):
    examples = ("i lost my card", "what is my balance", "i want to pay my bill", "send me a new card")
    decoding = recognizer(Choice("pocketsphinx")).prepare(OpenSpeech(examples)).start()
    decoding.feed(await speech.say("I want a new card.", Voice(rate=0.9)) + silence(0.3))
    assert decoding.finish(1)[0].utterance == "i want a new card"


@given(st.lists(st.lists(st.sampled_from("abcd"), max_size=5), min_size=1, max_size=8))
def test_a_language_models_chances_sum_to_one(sentences):
    rows = [line.split() for line in to_arpa(sentences).splitlines() if line[:1] in ("-", "0")]
    chances, back_offs = {}, {}
    for score, *rest in rows:
        back_off = 0 if rest[-1][-1].isalpha() or rest[-1][-1] == ">" else float(rest.pop())
        chances[tuple(rest)], back_offs[tuple(rest)] = 10 ** float(score), 10**back_off

    def chance(gram):
        return chances.get(gram) or back_offs.get(gram[:-1], 1) * chance(gram[1:])

    words = [gram for gram in chances if len(gram) == 1]
    for history in [gram for gram in chances if len(gram) < 3]:
        assert math.isclose(sum(chance(history + word) for word in words), 1, rel_tol=0.01)


async def test_a_lexicon_says_how_a_word_sounds(speech, recorded, tmp_path):
    (tmp_path / "words.pls").write_text(LEXICON, encoding="utf-8")
    named = await srgs(
        tmp_path, "<one-of><item>SQL</item><item>help</item></one-of>", '<lexicon uri="words.pls"/>'
    )
    assert await accepted(speech, await speech.say("sequel"), Listening((named,))) == "sql"
    assert pronunciations("qx7", [LEXICON]) == ("R IH P IY T",)
    assert pronunciations("sql", [LEXICON]) == ("EH S K Y UW EH L", "S IY K W AH L")


@pytest.mark.parametrize("lexicon", ["<lexicon>", LEXICON.replace('"ipa"', '"x-jeita"')])
def test_an_unusable_lexicon_is_an_event(lexicon):
    with pytest.raises(Event, match="lexicon"):
        pronunciations("sql", [lexicon])


async def test_words_outside_the_dictionary_are_said_by_rule_or_reported(speech):
    assert pronunciations("zorbify") == ("Z AO R B IH F AY",)
    assert (
        await accepted(speech, await speech.say("zorbify"), listening_for("zorbify", "flumpster", "北京"))
        == "zorbify"
    )
    assert speech.unheard(["zorbify", "café", "北京", "москва"], "en-US") == ["北京", "москва"]
    assert speech.unheard(["hola"], "es-ES") is None
    assert await accepted(speech, await speech.say("hello"), listening_for("北京")) is None


@given(st.text(max_size=12))
def test_any_word_has_only_phones_that_the_model_knows(word):
    from vxml_engine.speech.sphinx.acoustics import acoustic_model

    assert all(phone in acoustic_model().phones for way in pronunciations(word) for phone in way.split())


@given(st.integers(1, 40))
def test_the_front_end_does_not_depend_on_how_the_sound_is_cut_up(frames):
    weights, sound = read_weights(WEIGHTS), to_frames(hiss(0.4, 30) + tone(0.5) + hiss(0.5, 900))
    front_end = FrontEnd(weights)
    parts = [front_end.feed(b"".join(sound[at : at + frames])) for at in range(0, len(sound), frames)]
    whole = FrontEnd(weights).feed(b"".join(sound))
    np.testing.assert_allclose(np.concatenate(parts), whole, atol=0.05)
