"""Which app an INVITE reaches: by `sip.routes`, by the app's name, or by its own choice (RFC 5552)."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from urllib.parse import parse_qsl

from vxml_engine.events import Event
from vxml_engine.fetch import resource
from vxml_engine.fetch.policy import Policy
from vxml_engine.interpreter.settings import App
from vxml_engine.sip.access import Refusal
from vxml_engine.sip.headers import number
from vxml_engine.sip.message import Request
from vxml_engine.sip.uri import Uri


def route(invite: Request, routes: Mapping[str, str], apps: Mapping[str, App]) -> str:
    """The app's name. A provider that we register with puts the dialled number in To alone."""
    dialled = [invite.uri.dialled]
    with suppress(ValueError):
        dialled.append(Uri.parse(invite.recipient.uri).dialled)
    named = (
        [dialled[0]] if dialled[0] in apps else [name for name in apps if name.lower() == dialled[0].lower()]
    )
    if named and dialled[0] not in routes:
        return named[0]
    matches = [
        (pattern == "*", index, name)  # The Request-URI comes before To, but a catch-all comes last.
        for index, each in enumerate(dialled)
        for pattern, name in routes.items()
        if fnmatchcase(each.removeprefix("+"), pattern.removeprefix("+"))
    ]
    if matches:
        return min(matches, key=lambda match: match[:2])[2]
    if dialled[0] == "dialog":
        raise Refusal(400, "the Request-URI has no voicexml parameter")
    raise Refusal(404, "no app has this name, and nothing in sip.routes matches")


def chosen_app(uri: Uri, apps: Mapping[str, App], template: App) -> App | None:
    """The document that the Request-URI names, under the settings of an app that may fetch it."""
    given = dict(uri.pairs())
    if uri.dialled != "dialog" or "voicexml" not in given:
        return None
    if len(given) != len(uri.pairs()):
        raise Refusal(400, "a parameter of the Request-URI is repeated")
    start = _start_request(given)
    # Apps may share an origin, and one's documents must not run with another's permissions.
    owners = sorted(apps.values(), key=lambda app: (app.url != start.url, -_shared(app.url, start.url)))
    for app, policy in [
        *((app, Policy(app.url)) for app in owners),
        (template, Policy("", template.allow_hosts)),
    ]:
        with suppress(Event):
            policy.check(start.url)
            return replace(app, url=start.url, start=start)
    raise Refusal(403, "the voicexml URL is outside every app; --allow-host would allow its host")


def _shared(url: str, other: str) -> int:
    """How many folders deep the two agree."""
    return sum(other.startswith(url[: at + 1]) for at, letter in enumerate(url) if letter == "/")


def _start_request(given: dict[str, str]) -> resource.Request:
    method = given.get("method", "get").upper()
    ages = {name: number(given[name]) for name in ("maxage", "maxstale") if name in given}
    if method not in ("GET", "POST") or None in ages.values() or not given["voicexml"]:
        raise Refusal(400, "voicexml, method, maxage or maxstale has a bad value")
    fields = parse_qsl(given.get("postbody", ""), keep_blank_values=True) if method == "POST" else []
    return resource.Request(
        given["voicexml"], method, tuple(fields), maxage=ages.get("maxage"), maxstale=ages.get("maxstale")
    )
