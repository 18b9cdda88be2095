"""The matcher: a depth-first search in the order of the alternatives, over a chart of rule calls.

A rule is tried once at each position, and its callers share what it finds (as in GLL parsing). So left
recursion ends, ambiguity costs polynomial time, and nothing recurses in Python.
"""

from __future__ import annotations

from typing import Any, TypeAlias

from vxml_engine.events import Event, Location
from vxml_engine.grammar.base import Progress
from vxml_engine.grammar.numerals import Words
from vxml_engine.grammar.rules import RuleRef, Tag
from vxml_engine.grammar.states import Call, Choice, CompiledRule, EnterLoop, Expect, Fork, Loop

MAX_STEPS = 300_000

Parse: TypeAlias = list[str | Tag | Call | None]
"""A logical parse (SRGS appendix H), flat: each rule's items lie between a `Call` and a None."""

_PROGRESS = [Progress(value) for value in range(4)]


def parse(root: CompiledRule, words: Words) -> Parse | None:
    trail, _ = _search(root, words, False)
    if trail is None:
        return None
    backwards: list[Any] = []
    outer: list[Any] = []
    while trail or outer:
        if not trail:
            trail, call = outer.pop()
            backwards.append(call)
        elif len(trail) == 2:
            trail, items = trail
            backwards += items[::-1]
        else:
            outer.append(trail[:2])
            trail = trail[2]
            backwards.append(None)
            if len(backwards) > MAX_STEPS:
                raise _too_much(root, f"has a parse of more than {MAX_STEPS:,} items")
    backwards.reverse()
    return backwards


def progress(root: CompiledRule, words: Words) -> Progress:
    try:
        trail, extendable = _search(root, words, True)
    except Event:
        return _PROGRESS[3]  # Too ambiguous to tell: let the caller finish, and the match report it.
    return _PROGRESS[(trail is not None) + 2 * extendable]


def _search(root: CompiledRule, words: Words, look_beyond: bool) -> tuple[Any, bool]:  # noqa: C901
    """The trail of the first parse, or None; and, if `look_beyond`, whether more words could follow.

    One function, as a call for each state would double its time. A thread of the search is:
      state, at  where it is in the grammar, and in the words
      frame      the rule call that it is in: (number, callers, {end position: trail})
      counts     the repeats that it is in: (passes made, where this pass began or -1, outer counts)
      trail      its parse so far: (), (earlier, items) or (earlier, call, the rule's trail)
    """
    size, found, extendable = len(words), None, False
    frames: dict[tuple[CompiledRule, int], Any] = {}
    seen: set[Any] = set()
    threads: list[Any] = [(root.start, 0, (0, None, None), None, ())]
    push = threads.append
    for _ in range(MAX_STEPS):
        if not threads or (found is not None and (extendable or not look_beyond)):
            return found, extendable
        state, at, frame, counts, trail = threads.pop()
        while True:
            kind = type(state)
            if kind is Expect:
                end = at + state.size
                if words[at:end] != state.words:
                    if end > size and words[at:] == state.words[: size - at]:
                        extendable = True
                    break
                state, at, trail = state.next, end, (trail, state.items)
            elif kind is Call:
                caller = (state, frame, counts, trail)
                if known := frames.get((state.rule, at)):
                    known[1].append(caller)
                    for end, inner in reversed(known[2].items()):
                        push((state.next, end, frame, counts, (trail, state, inner)))
                    break
                frame = frames[state.rule, at] = (len(frames) + 1, [caller], {})
                state, counts, trail = state.rule.start, None, ()
            elif state is None:
                _, callers, ends = frame
                if callers is None:
                    if at == size and found is None:
                        found = trail
                    break
                if at in ends:
                    break
                inner = ends[at] = trail
                if len(callers) > 1:
                    for call, frame, counts, trail in callers[:0:-1]:
                        push((call.next, at, frame, counts, (trail, call, inner)))
                call, frame, counts, trail = callers[0]
                state, trail = call.next, (trail, call, inner)
            elif kind is Loop:
                passes, began, counts = counts
                if began == at:  # An empty pass stands for all that are still needed.
                    if passes > (state.least or 1):
                        break
                    state = state.next
                elif passes == state.most:
                    state = state.next
                else:
                    if passes >= state.least:
                        if (key := (state, at, frame[0], (passes, counts))) in seen:
                            break
                        seen.add(key)
                        push((state.next, at, frame, counts, trail))
                        if state.most is None or state.most > size + state.least + 2:
                            passes = state.least or 1  # Higher counts are all alike.
                    state, counts = state.body, (passes + 1, at if state.may_be_empty else -1, counts)
            elif kind is EnterLoop:
                state, counts = state.loop, (0, -1, counts)
            elif (key := (state, at, frame[0], counts)) in seen:
                break
            elif kind is Choice:
                seen.add(key)
                places = None
                for length in state.sizes:
                    if at + length > size:
                        extendable = extendable or (look_beyond and state.goes_beyond(words[at:]))
                        break
                    if more := state.index.get(words[at : at + length]):
                        places = sorted({*places, *more}) if places else more
                if not places:
                    break
                if len(places) > 1:
                    for place in places[:0:-1]:
                        push((state.branches[place] or state.branch(place), at, frame, counts, trail))
                state = state.branches[places[0]] or state.branch(places[0])
            elif kind is Fork:
                seen.add(key)
                push((state.second, at, frame, counts, trail))
                state = state.first
            else:
                seen.add(key)
                if at < size:
                    push((state, at + 1, frame, counts, trail))
                else:
                    extendable = True
                state = state.next
        if len(seen) + len(frames) + len(threads) > MAX_STEPS:
            break
    raise _too_much(root, f"is too ambiguous: matching took more than {MAX_STEPS:,} steps")


def _too_much(root: CompiledRule, cause: str) -> Event:
    rule = root.rule
    return Event("error.noresource", f"rule {rule.name} {cause}", Location(rule.header.url, rule.line))


def notation(root: CompiledRule, found: Parse) -> str:
    """The parse as SRGS appendix H writes it, less the tags and references that the author did not write."""
    text = [f"${root.rule.name}["]
    callers = [(root.rule.header, "]")]
    for item in found:
        comma = "" if text[-1].endswith("[") else ","
        match item:
            case None:
                text += callers.pop()[1]
            case str():
                text.append(f'{comma}"{item}"')
            case Tag(line=int()):
                text.append(f"{comma}{{!{{{item.text}}}!}}")
            case Call(reference=RuleRef(uri, line)):
                name = uri[1:] if uri.startswith("#") else f"<{callers[-1][0].cite(uri)}>"
                text += [f"{comma}${name}["] if line else []
                callers.append((item.rule.rule.header, "]" if line else ""))
    return "".join(text) + "]"
