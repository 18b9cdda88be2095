"""Readers of each grammar format, and the choice among them. A reader is imported when it is first needed."""

from __future__ import annotations

import re
from importlib import import_module
from urllib.parse import urlsplit

from vxml_engine.document.xml import parse_xml
from vxml_engine.events import Event, Location
from vxml_engine.fetch.resource import Resource
from vxml_engine.grammar.formats.srgs_xml import read_element
from vxml_engine.grammar.rules import MAX_NESTING, Header, Source
from vxml_engine.grammar.tags.styles import MS_FINISH, SWI_FINISH

MAX_BYTES = 16 * 1024 * 1024

_TYPES = {
    "srgs+xml": "srgs-xml",
    "grammar+xml": "srgs-xml",
    "grammar-xml": "srgs-xml",
    "srgs": "srgs-abnf",
    "grammar": "srgs-abnf",
    "abnf": "srgs-abnf",
    "gsl": "gsl",
    "nuance-gsl": "gsl",
    "jsgf": "jsgf",
    "grammar+regex": "regex",
    "regex": "regex",
    "grammar-choice": "list",
    "grammar-choice-dtmf": "list",
}
_VAGUE_TYPE = re.compile(r"srgs|gsl|jsgf|abnf|grxml|nuance|^(xml|plain|text|octet-stream|)$")
_SUFFIXES = {"gsl": "gsl", "jsgf": "jsgf"}
_READERS = {"srgs-abnf": "abnf", "list": "jsgf"}
_XML = re.compile(r"\s*<(\?xml|!|(\w+:)?grammar[\s>/]|html)", re.IGNORECASE)
_ENCODING = re.compile(rb"\s*#(?:ABNF|JSGF)[ \t]+[Vv]?[\d.]+[ \t]+([\w.:-]+)")
_HEADERS = {"#ABNF": "srgs-abnf", "#JSGF": "jsgf", ";GSL": "gsl"}
_NOT_SYNTAX = re.compile(
    r'"[^"\n]*"|(?<=\{)[^}]*|/\*.*?(?:\*/|\Z)|(?<!:)//[^\n]*|^[ \t]*;[^\n]*', re.S | re.M
)
_FIGURE = re.compile(r"(?<![\w~/.-])\d+\b")
_TELLTALES = [
    ("srgs-abnf", r"\$[\w.-]+\s*=|\$<|<\d+(-\d*)?>"),
    ("jsgf", r"<[^<>\s]+>\s*="),
    ("list", r"\|"),
    ("gsl", r"[\[(]|(?<!\S)[?+]\w|dtmf-"),
]


def format_of_type(media_type: str | None, where: Location) -> str | None:
    """The format that a `type` attribute names; None, for the content to decide, if vague or misspelt."""
    subtype = _subtype(media_type)
    if subtype in _TYPES or _VAGUE_TYPE.search(subtype):
        return _TYPES.get(subtype)
    from difflib import get_close_matches

    transposed = [known for known in _TYPES if sorted(known) == sorted(subtype)]
    if close := transposed or get_close_matches(subtype, _TYPES, cutoff=0.75):
        return "regex" if _TYPES[close[0]] == "regex" else None
    raise Event("error.unsupported.format", f"grammars of type {media_type} are not supported", where)


def _subtype(media_type: str | None) -> str:
    return re.sub(r"^.*/(x[-=])?", "", (media_type or "").partition(";")[0].strip().lower())


def read_resource(resource: Resource, header: Header, declared: str | None, strict: bool) -> Source:
    """Read a fetched grammar. `header` holds what applies unless the grammar says otherwise."""
    if len(resource.body) > MAX_BYTES:
        raise header.fault(f"the grammar is larger than {MAX_BYTES >> 20} MB")
    opening = resource.body[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode("latin-1")
    if _XML.match(opening):
        header.mixed |= not strict and b"dtmf-" in resource.body
        source = read_element(parse_xml(resource.body, resource.url, resource.charset), header, strict, 0)
    else:
        named = _ENCODING.match(resource.body)
        suffix = urlsplit(resource.url).path.rpartition(".")[2].lower()
        hint = declared or _TYPES.get(_subtype(resource.media_type)) or _SUFFIXES.get(suffix)
        source = read_text(resource.text(named[1].decode() if named else None), header, hint, strict, 0)
    if strict and declared and declared != source.header.format:
        raise header.fault(f"the grammar is {source.header.format}, but its type says {declared}")
    return checked(source)


def read_embedded(text: str, header: Header, declared: str | None) -> Source:
    """Read the text inside a `<grammar>` element, which may be a whole XML grammar in CDATA."""
    if not _XML.match(text):
        return read_text(text, header, declared, False, header.line - 1)
    element = parse_xml(re.sub(r"<\?xml[^>]*>", "", text, count=1).encode(), header.url)
    return read_element(element, header, False, header.line - 1)


def read_text(text: str, header: Header, hint: str | None, strict: bool, lines_before: int) -> Source:
    opening = text.lstrip()[:5].upper()
    named = next((name for mark, name in _HEADERS.items() if opening.startswith(mark)), None)
    if strict and not named and hint != "regex":
        named = hint if hint in ("gsl", "jsgf") else "srgs-abnf"
    if not text.strip():
        raise header.fault("the grammar is empty", lines_before + 1)
    # Line numbers then come out as those of the enclosing document.
    text = "\n" * lines_before + text.replace("\r\n", "\n").replace("\r", "\n")
    first = named or (hint if hint != "srgs-xml" else None) or _guess(text)
    try:
        return _read_as(first, text, header, strict)
    except Event as fault:
        if named or first == "regex" or (second := _guess(text)) == first:
            raise
        try:
            return _read_as(second, text, header, strict)
        except Event:
            raise fault from None


def _read_as(name: str, text: str, header: Header, strict: bool) -> Source:
    figures = (
        header.figures_are_keys and name != "srgs-abnf" and bool(_FIGURE.search(_NOT_SYNTAX.sub("", text)))
    )
    mixed = header.mixed or figures or (not strict and "dtmf-" in text.lower())
    header = header.copy(format=name, mixed=mixed, figures_are_keys=figures)
    try:
        source: Source = import_module(f"{__name__}.{_READERS.get(name, name)}").read(text, header, strict)
    except RecursionError:
        raise header.fault(f"the grammar nests more than {MAX_NESTING} deep", header.line) from None
    return source


def _guess(text: str) -> str:
    if re.search(r"\{\s*(<|return\s*\()", text):
        return "gsl"
    syntax = _NOT_SYNTAX.sub("", text)
    return next((name for name, telltale in _TELLTALES if re.search(telltale, syntax)), "list")


def checked(source: Source) -> Source:
    """The checks, and the last step, that all formats share."""
    header, rules = source.header, source.rules
    if not rules:
        raise header.fault("the grammar has no rules", header.line)
    if header.root and header.root not in rules:
        raise header.fault(f"the root rule {header.root} is not defined", header.line)
    for rule in rules.values():
        for reference in rule.references:
            if reference.uri.startswith("#") and reference.uri[1:] not in rules:
                raise header.fault(f"there is no rule named {reference.uri[1:]}", reference.line)
    if (header.tag_format or "").startswith("swi-") or any(
        "SWI_meaning" in tag.text for rule in rules.values() for tag in rule.tags
    ):
        header.finish = header.finish or SWI_FINISH
    elif (header.tag_format or "").startswith("semantics-ms"):
        header.finish = MS_FINISH
    return source
