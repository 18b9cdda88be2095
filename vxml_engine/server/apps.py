"""Finding the apps that a server is asked to serve."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from vxml_engine.fetch.files import to_path
from vxml_engine.interpreter.settings import START_DOCUMENT, App, locate
from vxml_engine.server.config import TLS_FILES, ConfigError
from vxml_engine.server.settings import Config

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class DeployedApp(App):
    version: int = 0


def version_of(app: App | None) -> int | None:
    return app.version if isinstance(app, DeployedApp) else None


def find_apps(locations: Iterable[str], config: Config) -> dict[str, App]:
    """Those of the command line, and those that the configuration gives a `location`, by name."""
    found = [each for location in locations for each in _apps_at(location)]
    found += [(name, _start(own.location)[1]) for name, own in config.apps.items() if own.location]
    urls: dict[str, str] = {}
    for name, url in found:
        if urls.setdefault(name, url) != url:
            raise ConfigError(f"two apps are named {name}: {urls[name]} and {url}; rename one under [apps]")
    for name in config.apps.keys() - urls.keys():
        hint = "".join(f"; did you mean {guess}?" for guess in get_close_matches(name, urls, 1))
        log.warning("the configuration has [apps.%s], but no such app is served%s", name, hint)
    for own in (config.defaults, *config.apps.values()):
        for key in TLS_FILES:
            if (path := getattr(own, key)) and not Path(path).is_file():
                raise ConfigError(f"{key} is {path}, but there is no such file")
    return {name: config.app(name, url) for name, url in urls.items()}


def _apps_at(location: str) -> Iterator[tuple[str, str]]:
    folder = Path(location)
    if folder.is_dir() and not (folder / START_DOCUMENT).exists():
        if not (starts := sorted(folder.glob(f"*/{START_DOCUMENT}"))):
            raise ConfigError(
                f"{location} has no {START_DOCUMENT}, and nor has any folder in it; name its start document"
            )
        yield from ((start.parent.name, _start(str(start.parent))[1]) for start in starts)
    else:
        yield _start(location)


def _start(location: str) -> tuple[str, str]:
    name, url = locate(location)
    if url.startswith("file:") and not to_path(url).is_file():
        raise ConfigError(f"{to_path(url)}: no such file or folder")
    return name, url
