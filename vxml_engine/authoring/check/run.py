"""Every check, on an app or on a folder of them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from vxml_engine.authoring.check.elements import check_element
from vxml_engine.authoring.check.findings import Report
from vxml_engine.authoring.check.grammars import Grammars
from vxml_engine.authoring.check.transitions import check_transitions
from vxml_engine.authoring.check.variables import Variables
from vxml_engine.authoring.outline.site import Site
from vxml_engine.authoring.outline.sources import documents_in, files_in
from vxml_engine.authoring.pages import INDEX
from vxml_engine.authoring.target import Target, Targets
from vxml_engine.events import Event, Location
from vxml_engine.grammar import loader
from vxml_engine.grammar.compiled import RuleGrammar
from vxml_engine.interpreter.settings import START_DOCUMENT, App

if TYPE_CHECKING:
    from vxml_engine.speech.settings import SpeechSettings

GRAMMAR_SUFFIXES = (".abnf", ".gram", ".grxml", ".gsl", ".jsgf", ".yml", ".yaml")


async def check_app(app: App, speech: SpeechSettings | None = None) -> Report:
    report = Report()
    site = Site(Target(app))
    async with site.sources.fetcher:
        await _check_site(await site.read(), report, speech)
    return report


async def check_location(
    location: str, targets: Targets, report: Report, speech: SpeechSettings | None = None
) -> None:
    """`location` is an app, a folder of apps or of loose documents, or a grammar."""
    path = Path(location)
    target = targets.get(location)
    site = Site(target)
    async with site.sources.fetcher:
        if not path.is_dir() and location.lower().endswith(GRAMMAR_SUFFIXES):
            await _check_grammar(site, report)
        elif not path.is_dir() or target.replay or (path / START_DOCUMENT).is_file():
            await _check_site(await site.read(), report, speech)
        else:
            starts = [
                each for each in files_in(path, ".vxml", ".json") if each.name in (START_DOCUMENT, INDEX)
            ]
            folders = {each.parent for each in starts}
            for folder in sorted(each for each in folders if folders.isdisjoint(each.parents)):
                await check_location(str(folder), targets, report, speech)
            loose = [each for each in documents_in(path) if folders.isdisjoint(each.parents)]
            await _check_site(await site.read(loose, has_start=False), report, speech)


async def _check_site(site: Site, report: Report, speech: SpeechSettings | None) -> None:
    report.documents += len(site.sheets) + len(site.unreadable)
    check_transitions(site, report)
    await Variables(site, report).check()
    await Grammars(site, report, speech).check()
    for sheet in site.sheets:
        for note in sheet.document.notes:
            report.migration.note(note.feature, note.treatment, note.where)
        for place in sheet.places:
            await check_element(place, site, report)
    report.migration.hosts |= site.sources.hosts


async def _check_grammar(site: Site, report: Report) -> None:
    report.documents += 1
    try:
        grammar = await loader.load(site.app.url, site.sources.get)
        faults = grammar.tag_faults() if isinstance(grammar, RuleGrammar) else []
    except Event as event:
        faults = [event]
    for fault in faults:
        report.add(
            fault.where or Location(site.app.url),
            "error" if fault.cause else "warning",
            fault.cause or "it draws on a host that is not allowed",
        )
