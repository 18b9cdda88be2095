"""What a script declares at its top level, learnt by letting the engine hoist it without running it."""

from __future__ import annotations

import json
import re
from functools import lru_cache
from typing import NamedTuple

from vxml_engine.script.engine import Engine

_LEXICAL = re.compile(r"\b(?:let|const|class)\s")
_IDENTIFIER = re.compile(r"(?!\d)[\w$]+")

_INSPECT = """() => {
  const { stringify } = JSON, { getOwnPropertyNames } = Object, global = globalThis;
  for (const name of getOwnPropertyNames(global)) delete global[name];
  const before = getOwnPropertyNames(global);
  global.$declared$ = () => stringify(getOwnPropertyNames(global).filter((name) => !before.includes(name)));
  before.push("$declared$");
}"""


class Declarations(NamedTuple):
    variables: tuple[str, ...]
    """Those of `var` and `function`."""
    lexical: tuple[str, ...]
    """Those of `let`, `const` and `class`."""


@lru_cache(maxsize=256)
def declarations(source: str) -> Declarations:
    """Raises `error.semantic` if the script's syntax is wrong."""
    scratch = Engine()
    scratch.function(_INSPECT)()
    scratch.hoist(source)
    variables = tuple(json.loads(scratch.function("$declared$")()))
    candidates = set(_IDENTIFIER.findall(source)) - set(variables) if _LEXICAL.search(source) else set()
    return Declarations(variables, tuple(sorted(filter(scratch.is_uninitialized, candidates))))
