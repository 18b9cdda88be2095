"""Choosing an engine for a language, and loading it."""

from __future__ import annotations

import pkgutil
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from cachetools.func import ttl_cache

from vxml_engine.events import Event
from vxml_engine.speech import models
from vxml_engine.speech.interfaces import Choice
from vxml_engine.speech.settings import SpeechSettings, chosen, primary

Role = Literal["recognizers", "synthesizers"]

BUILT_IN: dict[Role, dict[str, str]] = {
    "recognizers": {
        "vosk": "vxml_engine.speech.vosk:Vosk",
        "pocketsphinx": "vxml_engine.speech.sphinx.recognizer:PocketSphinx",
    },
    "synthesizers": {
        "piper": "vxml_engine.speech.piper:Piper",
        "pyttsx3": "vxml_engine.speech.espeak:Pyttsx3",
    },
}
NOTICE_NEW_MODELS = 10
"""Seconds until a running server sees what `vxml models` has changed."""


@ttl_cache(ttl=NOTICE_NEW_MODELS)
def choose_recognizer(settings: SpeechSettings, language: str) -> Choice | None:
    embedded = Choice("pocketsphinx") if primary(language) == "en" else None
    match chosen(settings.recognizers, language):
        case None:
            return _with_model("vosk", settings, language) or embedded
        case "pocketsphinx":
            return embedded
        case name:
            return _with_model(name, settings, language)


@ttl_cache(ttl=NOTICE_NEW_MODELS)
def choose_synthesizer(settings: SpeechSettings, language: str) -> Choice:
    name = chosen(settings.synthesizers, language) or ("piper" if find_spec("piper") else "pyttsx3")
    return (name != "pyttsx3" and _with_model(name, settings, language)) or Choice("pyttsx3")


def _with_model(name: str, settings: SpeechSettings, language: str) -> Choice | None:
    engine, _, model = name.partition(":")
    if engine not in models.ENGINES:
        return Choice(engine, model or None, language)
    if model:
        pulled = settings.models / model
        return Choice(engine, str(pulled if pulled.exists() else Path(model).expanduser().absolute()))
    found = models.best(settings.models, engine, language)
    return Choice(engine, str(found.path)) if found else None


def load(role: Role, choice: Choice) -> Any:
    return pkgutil.resolve_name(_locate(role, choice.engine))(choice)


def _locate(role: Role, engine: str) -> str:
    if engine in BUILT_IN[role]:
        return BUILT_IN[role][engine]
    from importlib.metadata import entry_points

    known = BUILT_IN[role] | {point.name: point.value for point in entry_points(group=f"vxml_engine.{role}")}
    if engine not in known:
        raise Event("error.noresource", f"{engine!r} is not among the {role}: {', '.join(known)}")
    return known[engine]


def check(settings: SpeechSettings) -> None:
    """Raise an event for the first engine or model that the settings name and this machine lacks."""
    for role in BUILT_IN:
        for language, name in getattr(settings, role):
            engine, _, model = name.partition(":")
            _locate(role, engine)
            if engine == "piper" and not find_spec("piper"):
                raise Event("error.noresource", "Piper is not installed: it comes with the extra `piper`")
            if engine in models.ENGINES:
                _check_model(_with_model(name, settings, language), engine, language)
            elif model and engine in BUILT_IN[role]:
                raise Event("error.noresource", f"{engine} has its own model, and cannot use {model!r}")


def _check_model(choice: Choice | None, engine: str, language: str) -> None:
    if choice is None:
        which = "" if language == "*" else f" for {language}"
        raise Event("error.noresource", f"no {engine} model{which} is installed: see `vxml models --help`")
    if models.engine_of(Path(choice.model or "")) != engine:
        raise Event("error.noresource", f"there is no {engine} model at {choice.model}")


def describe(settings: SpeechSettings) -> list[str]:
    """A line for each language that is set up, saying which engines serve it."""
    check(settings)
    named = [language for language, _ in settings.recognizers + settings.synthesizers if language != "*"]
    pulled = [model.language for model in models.installed(settings.models)]
    languages = {language.lower(): language for language in ["en-US", *pulled, *named]}
    return [
        f"{language}: recognition by {choose_recognizer(settings, language) or 'nothing (keys only)'}, "
        f"synthesis by {choose_synthesizer(settings, language)}"
        for language in languages.values()
    ]
