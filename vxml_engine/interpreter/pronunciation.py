"""A prompt's `<lexicon>`: listed words are said by their alias or their phonemes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from vxml_engine.document.lexicon import Lexeme, read_lexicons
from vxml_engine.document.tree import Element
from vxml_engine.interpreter.frame import Frame
from vxml_engine.interpreter.prompts import Segment, Speech
from vxml_engine.interpreter.resources import fetch, request_for, resolve

_LONGEST_ENTRY = 6  # Words.


async def pronounce(
    segments: Iterable[Segment], lexicons: list[Element], frame: Frame, base: str
) -> list[Segment]:
    texts = []
    for element in reversed(lexicons):  # SSML gives the later one precedence.
        request = request_for(frame, element, resolve(base, frame.need(element, "uri")), "audio")
        texts.append((await fetch(frame, request, element)).text())
    lexemes = read_lexicons(tuple(texts))
    said: list[Segment] = []
    for segment in segments:
        said += (
            _split(segment, lexemes) if isinstance(segment, Speech) and not segment.phonemes else [segment]
        )
    return said


def _split(speech: Speech, lexemes: dict[str, Lexeme]) -> Iterator[Speech]:
    pieces = re.split(r"(\w+)", speech.text)  # Words stand at the odd places.
    plain, start = pieces[0], 1
    while start < len(pieces):
        ends = range(min(start + 2 * _LONGEST_ENTRY - 1, len(pieces) - 1), start, -2)
        end = next((end for end in ends if "".join(pieces[start:end]).casefold() in lexemes), start + 1)
        words = "".join(pieces[start:end])
        lexeme = lexemes.get(words.casefold()) or Lexeme()
        if lexeme.ipa and not lexeme.aliases:
            if plain.strip():
                yield replace(speech, text=plain.strip())
            yield replace(speech, text=words, phonemes=lexeme.ipa[0])
            plain = pieces[end]
        else:
            plain += (lexeme.aliases[0] if lexeme.aliases else words) + pieces[end]
        start = end + 1
    if re.search(r"\w", plain):
        yield replace(speech, text=plain.strip())
