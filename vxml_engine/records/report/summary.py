"""Calls summed up app by app, in one pass. These dataclasses are the report's JSON."""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vxml_engine.records.report.dialogue import read
from vxml_engine.records.report.paradise import Confusion, Declined, Kappa, Regression, regress
from vxml_engine.records.report.statistics import Estimate, Numbers, difference, mean, proportion

MIN_COMPARED = 10
"""Calls on each side, below which a difference between versions is not estimated."""
TOP_PHRASES = 25
BINS = 20
COSTS = ("turns", "nomatch", "noinput", "seconds")
COLUMNS = ("version", "reported", "success", "finished", "containment", "agreement", "satisfaction", *COSTS)


@dataclass(frozen=True, slots=True)
class Measures:
    completion: Estimate | None
    containment: Estimate | None
    turns: Estimate | None
    seconds: Estimate | None
    satisfaction: Estimate | None


@dataclass(frozen=True, slots=True)
class Version:
    version: int | None
    calls: int
    outcomes_logged: int
    measures: Measures
    change: Measures | None
    """From the version before it in the list."""


@dataclass(frozen=True, slots=True)
class Distribution:
    median: float
    p90: float
    bin_width: int
    bins: list[int]
    """The last also holds all that lie beyond it."""


@dataclass(frozen=True, slots=True)
class AppReport:
    app: str
    calls: int
    without_timeline: int
    """Such calls count only in `calls`, `days` and `endings`."""
    completion_basis: str
    measures: Measures
    days: dict[str, int]
    endings: dict[str, int]
    outcomes: dict[str, int]
    hangups: list[dict[str, Any]]
    fields: list[dict[str, Any]]
    unmatched: list[dict[str, Any]]
    turns: Distribution | None
    seconds: Distribution | None
    versions: list[Version]
    survey: list[dict[str, Any]]
    unusable_logs: dict[str, int]
    kappa: Kappa | Declined
    regression: Regression | Declined


def summarize(calls: Iterable[dict[str, Any]]) -> list[AppReport]:
    """Take calls with their events; the busiest app comes first."""
    tallies: defaultdict[str, Tally] = defaultdict(Tally)
    for call in calls:
        tallies[call["app"]].add(call)
    return sorted((tally.report(app) for app, tally in tallies.items()), key=lambda r: (-r.calls, r.app))


class Tally:
    def __init__(self) -> None:
        self.rows = array("d")
        self.days: Counter[str] = Counter()
        self.endings: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()
        self.unusable: Counter[str] = Counter()
        self.hangups: defaultdict[str, Counter[bool]] = defaultdict(Counter)
        self.results: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.phrases: Counter[tuple[str, str]] = Counter()
        self.answers: defaultdict[str, list[float]] = defaultdict(list)
        self.confusion = Confusion()

    def add(self, call: dict[str, Any]) -> None:
        self.days[call["started"][:10]] += 1
        self.endings[call["reason"] + (f" ({call['error']})" if call["error"] else "")] += 1
        if not call["events"]:
            return
        dialogue = read(call)
        success = dialogue.outcome == "success"
        if dialogue.outcome:
            self.outcomes[dialogue.outcome] += 1
        if call["reason"] == "hangup":
            self.hangups[dialogue.last_place][success] += 1
        for turn in dialogue.turns:
            self.results[turn.field][turn.result] += 1
            if turn.phrase:
                self.phrases[turn.field, turn.phrase] += 1
        for question, score in dialogue.answers.items():
            self.answers[question].append(score)
        self.unusable.update(dialogue.unusable)
        row = {
            "version": call["version"] or 0,
            "reported": bool(dialogue.outcome),
            "success": success,
            "finished": call["reason"] in ("exit", "disconnect", "transfer"),
            "containment": not dialogue.transferred,
            "agreement": self.confusion.add(dialogue.wanted, dialogue.got),
            "satisfaction": dialogue.satisfaction,
            "turns": dialogue.task_turns,
            "nomatch": dialogue.count("nomatch"),
            "noinput": dialogue.count("noinput"),
            "seconds": dialogue.seconds,
        }
        self.rows.extend([row[name] for name in COLUMNS])

    def report(self, app: str) -> AppReport:
        data = dict(zip(COLUMNS, np.array(self.rows).reshape(-1, len(COLUMNS)).T, strict=True))
        data["completion"] = data["success" if self.outcomes else "finished"]
        kappa = self.confusion.kappa()
        hangups = [
            {"place": place, "hangups": counts.total(), "without_success": counts[False]}
            for place, counts in sorted(self.hangups.items(), key=lambda each: (-each[1][False], each[0]))
        ]
        fields = [
            {
                "field": name,
                "turns": counts.total(),
                "nomatch": counts["nomatch"],
                "noinput": counts["noinput"],
            }
            for name, counts in sorted(
                self.results.items(), key=lambda e: (e[1]["match"] - e[1].total(), e[0])
            )
        ]
        return AppReport(
            app=app,
            calls=self.days.total(),
            without_timeline=self.days.total() - len(data["turns"]),
            completion_basis="outcome" if self.outcomes else "ending",
            measures=_measures(data),
            days=dict(sorted(self.days.items())),
            endings=dict(self.endings.most_common()),
            outcomes=dict(self.outcomes.most_common(TOP_PHRASES)),
            hangups=hangups,
            fields=fields,
            unmatched=[
                {"field": name, "phrase": phrase, "count": count}
                for (name, phrase), count in self.phrases.most_common(TOP_PHRASES)
            ],
            turns=_distribution(data["turns"]),
            seconds=_distribution(data["seconds"]),
            versions=_versions(data),
            survey=[
                {"question": question, "answers": len(scores), "mean": mean(np.array(scores))}
                for question, scores in sorted(self.answers.items())
            ],
            unusable_logs=dict(self.unusable),
            kappa=kappa,
            regression=_regression(data, kappa),
        )


def _regression(data: dict[str, Numbers], kappa: Kappa | Declined) -> Regression | Declined:
    """Success is the call's own kappa where most surveyed calls have one, and else its completion."""
    costs = {name: data[name] for name in COSTS}
    surveyed = ~np.isnan(data["satisfaction"])
    if isinstance(kappa, Kappa) and 2 * np.isnan(data["agreement"][surveyed]).sum() < surveyed.sum():
        own = (data["agreement"] - kappa.chance) / (1 - kappa.chance)
        return regress(data["satisfaction"], {"kappa": own, **costs})
    return regress(data["satisfaction"], {"completion": data["completion"], **costs})


def _measures(data: dict[str, Numbers], least: int = 1) -> Measures:
    def share(name: str) -> Estimate | None:
        return proportion(float(data[name].mean()), len(data[name])) if len(data[name]) >= least else None

    def average(name: str) -> Estimate | None:
        known = data[name][~np.isnan(data[name])]
        return mean(known) if len(known) >= least else None

    return Measures(
        share("completion"), share("containment"), *map(average, ("turns", "seconds", "satisfaction"))
    )


def _versions(data: dict[str, Numbers]) -> list[Version]:
    versions = []
    before: Measures | None = None
    for number in np.unique(data["version"]):
        its = {name: column[data["version"] == number] for name, column in data.items()}
        firm = _measures(its, MIN_COMPARED)
        change = _change(firm, before) if before else None
        versions.append(
            Version(
                int(number) or None, len(its["turns"]), int(its["reported"].sum()), _measures(its), change
            )
        )
        before = firm
    return versions


def _change(new: Measures, old: Measures) -> Measures:
    pairs = ((getattr(new, name), getattr(old, name)) for name in Measures.__slots__)
    return Measures(*(difference(after, before) if after and before else None for after, before in pairs))


def _distribution(values: Numbers) -> Distribution | None:
    if not len(values):
        return None
    median, p90, p99 = np.percentile(values, [50, 90, 99]).tolist()
    width = next(
        step * 10**power for power in range(12) for step in (1, 2, 5) if step * 10**power * BINS > p99
    )
    bins = np.bincount((values // width).clip(0, p99 // width).astype(int))
    return Distribution(median, p90, width, bins.tolist())
