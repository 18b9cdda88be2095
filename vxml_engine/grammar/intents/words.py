"""Text as the learners see it: the same whether it was typed or transcribed."""

from __future__ import annotations

import re
import unicodedata

MAX_WORDS = 100
"""Half a minute of speech. Words past it are not read."""

_WORD = re.compile(r"""(?:[^\s,;!?¿¡()\[\]{}"“”«»…—。、]|(?<=\d),(?=\d))+""")
_HESITATION = re.compile(r"u+[hm]+|e+r+m+|h+m+|e+h+m*|a+h+|<unk>")
_OPENING = "i|i'd|i'm|we|want|need|like|to|a|an|the|my|and|of|for|about"
_UNFINISHED = re.compile(rf"(?:(?:{_OPENING}|would|can|could|you|have|is|it|so|well|hi) )*(?:{_OPENING})")


def unfinished(sentence: str) -> bool:
    """Such as "I want to": it shares much with many examples, and says nothing."""
    return bool(_UNFINISHED.fullmatch(sentence))


def words(text: str) -> list[str]:
    """Lower case, without the punctuation between words, and without hesitations."""
    text = unicodedata.normalize("NFKC", text[: MAX_WORDS * 50]).lower().replace("’", "'")
    found = (word.strip(".:'‘-") for word in _WORD.findall(text.replace("[unk]", " ")))
    return [word for word in found if word and not _HESITATION.fullmatch(word)][:MAX_WORDS]
