"""Reading the configuration: a TOML file, then the environment, then the command line."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from vxml_engine.events import Event
from vxml_engine.fetch.resource import Resource
from vxml_engine.server.settings import Config, merge

PREFIX = "VXML_"
TLS_FILES = ("ca_file", "client_certificate", "client_key")
APP_PATHS = ("location", *TLS_FILES)
PATHS = (
    "data",
    "speech.models",
    "http.certificate",
    "http.key",
    *(f"sip.tls.{key}" for key in ("certificate", "key", "ca_file")),
    *(f"{table}.{key}" for table in ("defaults", "apps.*") for key in APP_PATHS),
)
REWRITES = ("defaults.rewrites.*", "apps.*.rewrites.*")


class ConfigError(Event):
    def __init__(self, cause: str) -> None:
        super().__init__("error.configuration", cause)


def load_config(
    path: str | Path | None = None,
    options: dict[str, Any] | None = None,
    environment: Mapping[str, str] = os.environ,
) -> Config:
    """In `options`, None is no setting, and a tuple adds to a list."""
    table = _read(Path(path)) if path else {}
    for name, text in environment.items():
        keys = name.removeprefix(PREFIX).lower().split("__")
        if name.startswith(PREFIX) and text and (len(keys) > 1 or keys[0] in Config.model_fields):
            value = _parse(f"value = {text}", name)["value"] if _is_toml(keys, text) else text
            for key in reversed(keys):
                value = {key: value}
            table = merge(table, value)
    try:
        return Config.model_validate(merge(table, options or {}))
    except ValidationError as invalid:
        faults = [f"{_source(each, path, environment)}: {_explain(each)}" for each in invalid.errors()]
        raise ConfigError("\n".join(faults)) from None


def _is_toml(keys: list[str], text: str) -> bool:
    """A list or a table is written as in the file. A secret is text, whatever it looks like."""
    secret = keys[-1].endswith(("token", "password")) or keys[-2:-1] == ["users"]
    return not secret and text[0] + text[-1] in ("[]", "{}")


def _source(error: ErrorDetails, path: str | Path | None, environment: Mapping[str, str]) -> str:
    variable = PREFIX + "__".join(map(str, error["loc"])).upper()
    named = (name for name in environment if f"{name}__".startswith(f"{variable}__"))
    return next(named, str(path or "the configuration"))


def _read(path: Path) -> dict[str, Any]:
    table = _parse(Resource(str(path), path.read_bytes()).text(), str(path))
    for dotted in (*PATHS, *REWRITES):
        _anchor(table, dotted.split("."), path.resolve().parent, as_url=dotted in REWRITES)
    return table


def _parse(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{source}: {error}") from None


def _anchor(table: Any, keys: list[str], folder: Path, as_url: bool) -> None:
    """A path in the file starts from the file's folder."""
    if not isinstance(table, dict):
        return
    for key in table if keys[0] == "*" else table.keys() & keys[:1]:
        if keys[1:]:
            _anchor(table[key], keys[1:], folder, as_url)
        elif isinstance(text := table[key], str) and not re.match(r"\w\w+://|file:", text):
            path = folder / Path(text).expanduser()
            slash = "/" if text.endswith(("/", "\\")) else ""
            table[key] = path.resolve().as_uri() + slash if as_url else str(path)


def _explain(error: ErrorDetails) -> str:
    """The value is never quoted, as it may be a password."""
    keys = [str(key) for key in error["loc"]]
    name = ".".join(keys)
    if error["type"] == "tuple_type":
        return f"{name}: give a list, in square brackets"
    if error["type"] != "extra_forbidden":
        return f"{name}: {error['msg'].removeprefix('Value error, ')}"
    known = list(_settings(Config))
    beside = [each[-1] for each in known if _same_table(each, keys)]
    wanted = keys[-1].lower().replace("-", "_")
    elsewhere = [".".join(each).replace("*", "NAME") for each in known if each[-1] == wanted]
    guesses = (
        get_close_matches(wanted, beside, 1, 0.7) or elsewhere or get_close_matches(wanted, beside, 1, 0.5)
    )
    hint = f"did you mean {guesses[0]}?" if guesses else f"there are {', '.join(beside)}"
    return f"{name} is not a setting; {hint}"


def _same_table(pattern: tuple[str, ...], keys: list[str]) -> bool:
    return len(pattern) == len(keys) and all(a in (b, "*") for a, b in zip(pattern[:-1], keys, strict=False))


def _settings(kind: Any, *table: str) -> Iterator[tuple[str, ...]]:
    """The keys that lead to each setting, with `*` where the user chooses a name."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield (*table, name)
            yield from _settings(field.annotation, *table, name)
    elif getattr(kind, "__origin__", None) is dict:
        yield from _settings(get_args(kind)[1], *table, "*")
