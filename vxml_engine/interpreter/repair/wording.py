"""What repair says and listens for, by language."""

from __future__ import annotations

from typing import Any, NamedTuple

from vxml_engine.document.tree import Item
from vxml_engine.events import Event
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.messages import primary


class Wording(NamedTuple):
    prompts: dict[str, str]
    objections: tuple[str, ...]
    """What takes back a value that was read back in passing."""
    no_leads: tuple[str, ...]
    """What comes before a correction, the commonest first."""
    yes_leads: tuple[str, ...]


_WORDINGS = {
    "en": Wording(
        {
            "explicit": "Did you say {}?",
            "implicit": "Okay, {}.",
            "retry": "Please say yes or no.",
            "again": "Sorry about that.",
            "keypad": "I am having trouble understanding. Please use the keypad.",
            "keypad.noisy": "The line is noisy. Please use the keypad.",
            "noise": "The line is noisy. Please move somewhere quieter, or speak closer to the phone.",
        },
        ("no", "nope", "no no", "wrong", "that's wrong", "no that's wrong", "that's not right"),
        ("no", "nope", "no no", "no i said", "no it's", "no to", "no from"),
        ("yes", "yeah", "i said"),
    ),
    "es": Wording(
        {
            "explicit": "¿Ha dicho {}?",
            "implicit": "De acuerdo, {}.",
            "retry": "Por favor, diga sí o no.",
            "again": "Disculpe.",
            "keypad": "Me cuesta entenderle. Por favor, use el teclado.",
            "keypad.noisy": "Hay ruido en la línea. Por favor, use el teclado.",
            "noise": "Hay ruido en la línea. Por favor, busque un lugar tranquilo o acérquese al teléfono.",
        },
        ("no", "no no", "incorrecto", "no es correcto", "no es así", "eso no"),
        ("no", "no no", "no dije", "no he dicho", "no es", "no a", "no de"),
        ("sí", "dije", "he dicho"),
    ),
}
_SAY_AS = frozenset({"currency", "date", "digits", "number", "phone", "time"})


def language_of(frame: Frame) -> str:
    """That in which the field asks its question."""
    assert frame.item
    return next(filter(None, (each.get("xml:lang") for each in frame.item.content)), frame.page.language)


def wording(frame: Frame) -> Wording:
    language = language_of(frame)
    if primary(language) not in _WORDINGS:
        cause = f"vxml.confirm is not available in {language}, only in: {', '.join(_WORDINGS)}"
        raise Event("error.unsupported.language", cause)
    return _WORDINGS[primary(language)]


def fixed_prompts(language: str) -> list[str]:
    """Those that hold no value."""
    known = _WORDINGS.get(primary(language))
    return [text for text in known.prompts.values() if "{}" not in text] if known else []


def words_for(item: Item, value: Any, utterance: str, language: str) -> str:
    """How to read a value back. A code that tags made would mean nothing to the caller: their words do."""
    kind = item.element.get("type", "").partition("?")[0].strip()
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return utterance
    if kind in _SAY_AS:
        from vxml_engine.interpreter.say_as import say_as

        return say_as(str(value), kind, None, language)
    return value if isinstance(value, str) and f" {value} ".lower() in f" {utterance} ".lower() else utterance
