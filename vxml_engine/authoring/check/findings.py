"""What `check` finds, and how grave each fault is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from shlex import quote
from typing import Literal, NamedTuple

from vxml_engine.authoring.outline.places import Place, Sheet
from vxml_engine.authoring.outline.sources import UNEXAMINED
from vxml_engine.authoring.target import shown
from vxml_engine.document.tree import Catch
from vxml_engine.events import Event, Location
from vxml_engine.fetch.files import to_path

Severity = Literal["error", "warning"]


class Finding(NamedTuple):
    file: str
    line: int
    severity: Severity
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.severity}: {self.message}"


@dataclass
class Migration:
    """What someone who moves the app here needs to know."""

    features: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    """The places of each vendor's or dialect's feature, by its name and what we do with it."""
    hosts: set[str] = field(default_factory=set)
    destinations: set[str] = field(default_factory=set)
    computed: list[str] = field(default_factory=list)
    """The places of transfers whose destination a script decides."""

    def note(self, feature: str, treatment: str, where: Location) -> None:
        self.features[feature, treatment].append(shown(where))

    def lines(self) -> list[str]:
        lines = ["Vendor and dialect features:" if self.features else "Vendor and dialect features: none"]
        for (feature, treatment), places in sorted(self.features.items()):
            more = f" and {len(set(places)) - 1} more" if len(set(places)) > 1 else ""
            lines.append(f"  {feature}: {treatment} ({places[0]}{more})")
        lines.append("Hosts to allow:" if self.hosts else "Hosts to allow: none")
        lines += [f"  --allow-host {quote(host)}" for host in sorted(self.hosts)]
        lines.append(
            "Transfers to allow:" if self.destinations or self.computed else "Transfers to allow: none"
        )
        lines += [f"  --allow-transfer {quote(each)}" for each in sorted(self.destinations)]
        return lines + [f"  and whatever the script at {place} computes" for place in self.computed]


class Report:
    def __init__(self) -> None:
        self.migration = Migration()
        self.documents = 0
        self._findings: set[Finding] = set()

    @property
    def findings(self) -> list[Finding]:
        """By file and line. A fault that is an error by one way in is not also a warning by another."""
        errors = {each[:2] + each[3:] for each in self._findings if each.severity == "error"}
        return sorted(
            each
            for each in self._findings
            if each.severity == "error"
            or (each.file, each.line, each.message.rpartition(" (")[0]) not in errors
        )

    @property
    def is_long(self) -> bool:
        """Past this, suggestions cost more time than they save."""
        return len(self._findings) > 200

    def add(self, where: Location, severity: Severity, message: str, sheet: Sheet | None = None) -> None:
        saved = sheet and sheet.url == where.url and sheet.saved_as
        self._findings.add(
            Finding(shown(saved or Location(where.url)), where.line or 1, severity, shown(message))
        )

    def warn(self, place: Place, message: str) -> None:
        self.add(place.element.where, "warning", message, place.sheet)

    def fault(self, place: Place, event: Event, hint: str = "", doubt: str = "") -> None:
        """The element throws this event. That is an error unless the call goes on, or there is a `doubt`."""
        where, message = place.element.where, event.cause or event.name
        if event.where and event.where.line:
            where = event.where
        elif event.where:
            message = f"{Location(event.where.url)}: {message}"
            hint = hint or ("" if self.is_long else _similar_file(event.where.url))
        if event.name == UNEXAMINED:
            if event.cause:
                self.warn(place, message)
            return
        doubt = doubt or _doubt(place, event)
        self.add(
            where, "warning" if doubt else "error", message + hint + (doubt and f" ({doubt})"), place.sheet
        )


def _doubt(place: Place, event: Event) -> str:
    if place.dead:
        return "but this never runs"
    if any(each.tag == "audio" and each.get("src") for each in place.ancestors):
        return "if the fallback is used"
    if (catch := place.handler(event.name)) and not _gives_up(catch, place, event):
        line = catch.element.where
        return f"{event.name} is caught at {f'line {line.line}' if line.url == place.sheet.url else line}"
    if place.sheet.root_unknown:
        return "unless its root, which was not examined, deals with it"
    if event.name.startswith("error.badfetch.http.") and not event.name.endswith((".404", ".410")):
        return "the server may answer otherwise within a call"
    if not (place.sheet.document.dialogs or place.sheet.leaves) and place.is_inherited:
        return "unless the document that has this one as its root provides for it"
    return ""


def _gives_up(catch: Catch, place: Place, event: Event) -> bool:
    """Whether it is an app's last resort, which ends the call on any error. Such a call has failed."""
    root = place.sheet.root
    return (
        event.name.startswith("error.")
        and place.element.tag != "throw"
        and bool(root and catch in root.document.catches)
        and not set(catch.events).isdisjoint(("", "error"))
        and not catch.element.elements("if")
        and bool(catch.element.elements("exit", "disconnect"))
    )


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    by_lower = {each.lower(): each for each in sorted(known)}
    found = get_close_matches(name.lower(), by_lower, 1, cutoff)
    return f"; did you mean {by_lower[found[0]]!r}?" if found else ""


def _similar_file(url: str) -> str:
    try:
        path = to_path(url)
        missing = url.startswith("file:") and not path.exists()
        return did_you_mean(path.name, [each.name for each in path.parent.iterdir()], 0.8) if missing else ""
    except (OSError, ValueError):
        return ""
