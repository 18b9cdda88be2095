"""The shipped grammars, which `builtin:` URIs and a field's `type` name (VoiceXML 2.0 appendix P)."""

from __future__ import annotations

import re
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import Resource
from vxml_engine.grammar import formats, parameters
from vxml_engine.grammar.base import Grammar, Meaning, Mode, OpenSpeech, Progress
from vxml_engine.grammar.compiled import RuleGrammar
from vxml_engine.grammar.link import LinkedRule, link
from vxml_engine.grammar.rules import Header, Source

_PACKAGE = Path(__file__).resolve().parents[1]
FOLDER = _PACKAGE / "grammars" if (_PACKAGE / "grammars").is_dir() else _PACKAGE.parent / "grammars"

_URI = re.compile(r"builtin:/*(?:(grammar|voice|speech|dtmf)/)?([^?]*?)(?:\?(.*?))?(?:#(\w+))?", re.I | re.S)
_VENDORS_NAMES = {
    "alphanum": ("alphanumeric", {}),
    "socialsecurity": ("digits", {"length": "9"}),
    "zipcode": ("digits", {"length": "5"}),
}


class FreeText(Grammar):
    """`builtin:grammar/text`: whatever the caller says."""

    modes = frozenset({"voice"})

    def __init__(self, language: str) -> None:
        self.digest, self.language = f"builtin:grammar/text {language}", language

    def progress(self, text: str, mode: Mode) -> Progress:
        if mode != "voice":
            return Progress.DEAD
        return Progress.COMPLETE | Progress.EXTENDABLE if text.strip() else Progress.EXTENDABLE

    def match(self, text: str, mode: Mode, now: datetime | None = None) -> Meaning | None:
        said = " ".join(text.split())
        return Meaning(said, said) if said and mode == "voice" else None

    def for_recognizer(self) -> OpenSpeech:
        return OpenSpeech()


class _Request(NamedTuple):
    mode: Mode
    name: str
    parameters: dict[str, str]
    rule: str


@cache
def catalogue() -> dict[str, dict[str, Path]]:
    """The files, by folder (a language, or `dtmf`) and by name. Those in `any` belong to every folder."""
    folders = [folder for folder in FOLDER.iterdir() if folder.is_dir()]
    files = {folder.name: {path.stem: path for path in folder.iterdir()} for folder in folders}
    common = files.pop("any")
    return {name: common | own for name, own in files.items()}


@lru_cache(maxsize=1024)
def builtin_for_type(type: str, language: str = "en-US") -> tuple[Grammar, ...]:
    """The grammars for a field's `type`, such as `digits?length=5`: spoken and keyed, where both exist."""
    type = type.strip().removeprefix("builtin:")
    if "/" in type.partition("?")[0]:
        return (builtin(f"builtin:{type}", "voice", language),)
    name = _request(f"builtin:{type}", "voice").name
    keyed = name in catalogue()["dtmf"]
    said = not keyed or name in catalogue()["en"]
    kinds = ["grammar"] * said + ["dtmf"] * keyed
    return tuple(builtin(f"builtin:{kind}/{type}", "voice", language) for kind in kinds)


@lru_cache(maxsize=1024)
def builtin(url: str, mode: Mode, language: str) -> Grammar:
    """The grammar of a `builtin:` URI. `mode` counts if the URI has neither `grammar/` nor `dtmf/`."""
    request = _request(url, mode)
    if (request.mode, request.name) == ("voice", "text"):
        return FreeText(language)
    _path(request, language, url)
    parameters.check(request.name, request.parameters, Location(url))

    def rules(mode: Mode) -> list[LinkedRule]:
        sources = {url: source(url, mode, language)}
        waiting = list(sources.values())
        for each in waiting:
            for address, _ in each.externals():
                if address not in sources:
                    sources[address] = source(address, mode, language)
                    waiting.append(sources[address])
        return link(sources, url, request.rule, strict=False)[mode]

    # The file is read when input first needs it: most calls use only the words or only the keys.
    grammar = RuleGrammar(f"{url} {request.mode} {language}", frozenset({request.mode}), language, rules)
    if request.rule:
        grammar.rules(request.mode)
    return grammar


@lru_cache(maxsize=256)
def source(url: str, mode: Mode, language: str) -> Source:
    request = _request(url, mode)
    path = _path(request, language, url)
    parameters.check(request.name, request.parameters, Location(url))
    header = Header(url, url, request.mode, language)
    found = formats.read_resource(Resource(path.as_uri(), path.read_bytes()), header, None, strict=False)
    parameters.apply(request.name, request.parameters, found)
    found.digest = f"{url} {request.mode} {language}"
    return found


def _request(url: str, mode: Mode) -> _Request:
    found = _URI.fullmatch(url.strip())
    assert found
    pairs = (pair.partition("=") for pair in re.split("[;&]", found[3] or "") if pair.strip())
    if found[1]:
        mode = "dtmf" if found[1].lower() == "dtmf" else "voice"
    values = {name.strip().lower(): unquote(value).strip() for name, _, value in pairs}
    name, implied = _VENDORS_NAMES.get(written := found[2].strip().lower(), (written, {}))
    return _Request(mode, name, implied | values, found[4] or "")


def _path(request: _Request, language: str, url: str) -> Path:
    tag = language.lower().replace("_", "-")
    folders = ["dtmf"] if request.mode == "dtmf" else [tag, tag.partition("-")[0]]
    for folder in folders:
        if path := catalogue().get(folder, {}).get(request.name):
            return path
    if request.mode == "voice" and request.name in catalogue()["en"]:
        known = ", ".join(sorted(name for name in catalogue() if name != "dtmf"))
        cause = f"the builtin {request.name} is not available in {language}, only in: {known}"
        raise Event("error.unsupported.language", cause, Location(url))
    known = ", ".join(sorted(catalogue()["dtmf" if request.mode == "dtmf" else "en"]))
    cause = f"there is no builtin {request.mode} grammar named {request.name!r}; there are: {known}"
    raise Event("error.unsupported.builtin", cause, Location(url))
