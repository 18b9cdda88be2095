"""What the platform itself says and listens for, by language. English stands in for any other."""

from __future__ import annotations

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


def message(name: str, language: str) -> Speech:
    if primary(language) not in MESSAGES:
        language = DEFAULT_LANGUAGE
    return Speech(MESSAGES[primary(language)][name], Voice(language))


def word(name: str, language: str) -> str:
    return _WORDS.get(primary(language), _WORDS["en"])[name]


def apology(language: str = DEFAULT_LANGUAGE) -> Prompt:
    return Prompt((message("error", language),), bargein=False)
