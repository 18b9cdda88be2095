"""Following references: from grammar documents to the rules that one root can reach, in one mode."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from vxml_engine.grammar.base import Mode
from vxml_engine.grammar.rules import VOID, Expansion, Rule, RuleRef, Sequence, Source, Token, rewrite
from vxml_engine.grammar.words import keys

_FIGURES = re.compile(r"(?:[\d*#\s]|star)+")


@dataclass(slots=True)
class LinkedRule:
    rule: Rule
    targets: dict[str, int] = field(default_factory=dict)
    """For the URI of each reference, the place of its rule in the list of linked rules."""


def link(
    sources: Mapping[str, Source], url: str, fragment: str, strict: bool
) -> dict[Mode, list[LinkedRule]]:
    """For each mode, the root and then the rules that it reaches. Each of them can match something."""
    source = sources[url]
    root = entry_rule(source, fragment, source, None, strict=False)
    linked = [LinkedRule(finished(root))]
    places = {(id(root), bool(root.header.finish)): 0}
    owners = {id(each.header): each for each in sources.values()}
    for caller in linked:
        owner = owners[id(caller.rule.header)]
        for reference in caller.rule.references:
            rule = _target(sources, owner, reference, strict)
            finish = rule.header.finish not in (None, owner.header.finish)
            place = caller.targets[reference.uri] = places.setdefault((id(rule), finish), len(linked))
            if place == len(linked):
                linked.append(LinkedRule(finished(rule) if finish else rule))
    modes: list[Mode] = [source.header.mode]
    if any(each.rule.header.mixed for each in linked):
        modes = ["voice", "dtmf"]
    found = {
        mode: _prune([replace(each, rule=restrict(each.rule, mode)) for each in linked]) for mode in modes
    }
    alive = {mode: rules for mode, rules in found.items() if rules[0].rule.expansion is not VOID}
    return alive or {source.header.mode: found[source.header.mode]}


def entry_rule(source: Source, name: str, caller: Source, line: int | None, strict: bool) -> Rule:
    """The rule that a URI with this fragment, perhaps empty, names."""
    header, other = source.header, "" if source is caller else f" in {source.header.url}"
    if name:
        if name not in source.rules:
            raise caller.header.fault(f"there is no rule named {name}{other}", line)
        if not source.rules[name].public and (strict or name != header.root):
            raise caller.header.fault(f"rule {name}{other} is private", line)
        return source.rules[name]
    if header.root:
        return source.rules[header.root]
    if strict:
        raise caller.header.fault(f"no root rule is declared{other}", line)
    return min(source.rules.values(), key=lambda rule: not rule.public)


def finished(rule: Rule) -> Rule:
    """The rule as seen from outside its format."""
    if not (finish := rule.header.finish):
        return rule
    return Rule(rule.name, Sequence([RuleRef(f"#{rule.name}"), finish]), rule.header)


def _target(sources: Mapping[str, Source], caller: Source, reference: RuleRef, strict: bool) -> Rule:
    uri, _, name = reference.uri.partition("#")
    if not uri:
        return caller.rules[name]
    source = sources[caller.header.resolve(uri)]
    if source.header.mode != caller.header.mode and not (source.header.mixed or caller.header.mixed):
        cause = f"a {caller.header.mode} grammar cannot refer to {uri}, which is for {source.header.mode}"
        raise caller.header.fault(cause, reference.line)
    return entry_rule(source, name, caller, reference.line, strict)


def restrict(rule: Rule, mode: Mode) -> Rule:
    """The part of a rule that is for `mode`, with keys spelt as `1 2 #`."""
    header = rule.header
    if mode == header.mode == "voice" and not header.mixed:
        return rule

    def leaf(node: Expansion) -> Expansion:
        if not isinstance(node, str | Token):
            return node
        text = node if isinstance(node, str) else node.text
        is_figure = mode == "dtmf" and header.figures_are_keys and _FIGURES.fullmatch(text)
        pressed = (
            keys(text) if header.mode == "dtmf" or is_figure or text.lower().startswith("dtmf-") else None
        )
        if pressed is not None:
            return " ".join(pressed) if mode == "dtmf" else VOID
        if header.mode == "dtmf" and not header.mixed:
            raise header.fault(f"{text!r} in rule {rule.name} is not a key: use 0-9, *, # or A-D", rule.line)
        return node if mode == "voice" else VOID

    return replace(rule, expansion=rewrite(rule.expansion, leaf))


def _prune(linked: list[LinkedRule]) -> list[LinkedRule]:
    """Drop what can never match, so that input which has got somewhere can always be completed."""
    if not any(each.rule.has_void for each in linked) and not _recursive(linked):
        return linked
    alive: set[int] = set()

    def living_part(each: LinkedRule) -> Expansion:
        return rewrite(
            each.rule.expansion,
            lambda node: VOID if isinstance(node, RuleRef) and each.targets[node.uri] not in alive else node,
        )

    callers: list[set[int]] = [set() for _ in linked]
    for place, each in enumerate(linked):
        for target in each.targets.values():
            callers[target].add(place)
    doubtful = set(range(len(linked)))
    while doubtful:
        born = {place for place in doubtful if living_part(linked[place]) is not VOID}
        alive |= born
        doubtful = {caller for place in born for caller in callers[place]} - alive
    return [replace(each, rule=replace(each.rule, expansion=living_part(each))) for each in linked]


def _recursive(linked: list[LinkedRule]) -> bool:
    try:
        TopologicalSorter({place: each.targets.values() for place, each in enumerate(linked)}).prepare()
    except CycleError:
        return True
    return False


def reachable(linked: list[LinkedRule]) -> list[Rule]:
    """The rules that pruning has left within the root's reach."""
    places, seen = [0], {0}
    for place in places:
        fresh = {linked[place].targets[each.uri] for each in linked[place].rule.references} - seen
        seen |= fresh
        places += sorted(fresh)
    return [linked[place].rule for place in places]
