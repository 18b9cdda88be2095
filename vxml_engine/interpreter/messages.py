"""What the platform itself says and listens for, by language. English stands in for any other."""

from __future__ import annotations

import locale
from functools import lru_cache

from vxml_engine.events import Event
from vxml_engine.interpreter.prompts import Prompt, Speech, Voice

DEFAULT_LANGUAGE = "en-US"

MESSAGES = {
    "en": {
        "error": "Sorry, something went wrong. Goodbye.",
        "help": "Sorry, there is no help here.",
        "maxspeechtimeout": "Sorry, that was too long.",
        "nomatch": "Sorry, I did not understand.",
    },
    "es": {
        "error": "Lo siento, ha ocurrido un error. Adiós.",
        "help": "Lo siento, aquí no hay ayuda.",
        "maxspeechtimeout": "Lo siento, ha sido demasiado largo.",
        "nomatch": "Lo siento, no le he entendido.",
    },
}
_WORDS = {
    "en": {"for": "For", "press": "press", "help": "help", "cancel": "cancel", "exit": "exit"},
    "es": {"for": "Para", "press": "marque", "help": "ayuda", "cancel": "cancelar", "exit": "salir"},
}


def primary(language: str) -> str:
    return language.partition("-")[0].lower()


@lru_cache(maxsize=64)
def check_language(language: str) -> None:
    """Refuse a tag that names no language. Whether an engine has a real one is for the Channel to say."""
    if not any(name.partition("_")[0] == primary(language) for name in locale.locale_alias):
        raise Event("error.unsupported.language", f"there is no language {language}")


def message(name: str, language: str) -> Speech:
    if primary(language) not in MESSAGES:
        language = DEFAULT_LANGUAGE
    return Speech(MESSAGES[primary(language)][name], Voice(language))


def word(name: str, language: str) -> str:
    return _WORDS.get(primary(language), _WORDS["en"])[name]


def apology(language: str = DEFAULT_LANGUAGE) -> Prompt:
    return Prompt((message("error", language),), bargein=False)
