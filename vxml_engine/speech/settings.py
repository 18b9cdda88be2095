"""Which engines an app uses, for which languages."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from platformdirs import user_data_path

Choices = tuple[tuple[str, str], ...]
"""Pairs of a language range (`en-GB`, `en` or `*`) and an engine (`vosk`, or `vosk:MODEL`)."""


def default_models() -> Path:
    return Path(os.environ.get("VXML_MODELS") or user_data_path("vxml-engine", appauthor=False) / "models")


@dataclass(frozen=True, slots=True)
class SpeechSettings:
    recognizers: Choices = ()
    synthesizers: Choices = ()
    models: Path = field(default_factory=default_models)
    """The folder that `vxml models` fills."""

    def overridden(
        self, recognizers: Mapping[str, str] | None = None, synthesizers: Mapping[str, str] | None = None
    ) -> SpeechSettings:
        """These settings under an app's own, which win for every language that they cover."""
        return replace(
            self,
            recognizers=_override(self.recognizers, recognizers or {}),
            synthesizers=_override(self.synthesizers, synthesizers or {}),
        )


def _override(old: Choices, new: Mapping[str, str]) -> Choices:
    kept = [pair for pair in old if not any(covers(languages, pair[0]) for languages in new)]
    return (*kept, *new.items())


def covers(languages: str, language: str) -> bool:
    """Basic filtering of RFC 4647: `en` covers `en-GB`."""
    return languages == "*" or f"{normal_tag(language)}-".startswith(f"{normal_tag(languages)}-")


def normal_tag(language: str) -> str:
    return language.lower().replace("_", "-")


def primary(language: str) -> str:
    return normal_tag(language).partition("-")[0]


def chosen(choices: Choices, language: str) -> str | None:
    """The engine of the narrowest range that covers the language."""
    fitting = [pair for pair in choices if covers(pair[0], language)]
    return max(fitting, key=lambda pair: len(pair[0]))[1] if fitting else None
