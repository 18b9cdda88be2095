"""The models folder: one subfolder a model, whose name gives its language."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from vxml_engine.speech.settings import normal_tag, primary

ENGINES = ("vosk", "piper")
"""Those that need a model."""

_LANGUAGE = re.compile(r"(?:vosk-model-)?(?:small-)?([a-z]{2,3})(?:[-_]([a-z]{2}))?(?![a-z])", re.IGNORECASE)
_VOSK_LANGUAGES = {"cn": "zh", "vn": "vi", "kz": "kk", "ua": "uk"}  # These models are named by country.


@dataclass(frozen=True, slots=True)
class Model:
    path: Path
    engine: str
    language: str


def engine_of(path: Path) -> str | None:
    if (path / "am" / "final.mdl").is_file() or (path / "final.mdl").is_file():
        return "vosk"
    return "piper" if voice_file(path) else None


def voice_file(path: Path) -> Path | None:
    """A Piper voice, given as its file or as the folder that holds it."""
    files = sorted(path.glob("*.onnx")) if path.is_dir() else [path]
    return next((file for file in files if Path(f"{file}.json").is_file()), None)


def language_of(name: str) -> str | None:
    if not (found := _LANGUAGE.match(name)):
        return None
    language = _VOSK_LANGUAGES.get(found[1].lower(), found[1].lower())
    return f"{language}-{found[2].upper()}" if found[2] else language


def installed(folder: Path) -> list[Model]:
    return [
        Model(path, engine, language)
        for path in sorted(folder.glob("*/"))
        if (language := language_of(path.name)) and path.is_dir() and (engine := engine_of(path))
    ]


def best(folder: Path, engine: str, language: str) -> Model | None:
    """The model of the same region if there is one, and one that can follow a grammar if there is one."""
    fitting = [
        model
        for model in installed(folder)
        if model.engine == engine and primary(language) in ("*", primary(model.language))
    ]
    return max(
        fitting,
        key=lambda model: (normal_tag(model.language) == normal_tag(language), takes_grammars(model.path)),
        default=None,
    )


def takes_grammars(path: Path) -> bool:
    """Vosk's large models have a fixed graph, and only transcribe."""
    return (path / "graph" / "HCLr.fst").is_file() or (path / "HCLr.fst").is_file()
