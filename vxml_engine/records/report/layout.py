"""An app's report as sections of sentences, tables and plots, which both the text and the page show."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from vxml_engine.records.report.paradise import Declined
from vxml_engine.records.report.plots import Bar, Columns, Whisker, whiskers
from vxml_engine.records.report.statistics import Estimate
from vxml_engine.records.report.summary import AppReport, Distribution, Measures

MAX_ROWS = 20
MAX_DAYS = 92
PERCENT = "{:.1%}"
FORMATS = {
    "completion": PERCENT,
    "containment": PERCENT,
    "turns": "{:.2f}",
    "seconds": "{:.1f}",
    "satisfaction": "{:.2f}",
}

Cell = str | int | Bar | Whisker | None


@dataclass(slots=True)
class Section:
    title: str
    notes: list[str]
    headings: tuple[str, ...] = ()
    """A column of plots has an empty heading."""
    rows: list[list[Cell]] = field(default_factory=list)
    plots: list[Columns] = field(default_factory=list)
    plotted: tuple[str, ...] = ()
    """The headings of what the column of plots shows, which serve as its legend."""

    def __post_init__(self) -> None:
        if len(self.rows) > MAX_ROWS:
            self.notes.append(f"These are {MAX_ROWS} of {len(self.rows)} rows; the JSON report has all.")
            del self.rows[MAX_ROWS:]


def headline(report: AppReport) -> list[tuple[str, str, str]]:
    """The main figures: each one's name, value and interval."""
    first, last = min(report.days), max(report.days)
    figures = [("calls", f"{report.calls:,}", first if first == last else f"{first} to {last}")]
    for name, style in FORMATS.items():
        if estimate := getattr(report.measures, name):
            figures.append((name, style.format(estimate.value), _interval(estimate, style)))
    return figures


def sections(report: AppReport) -> Iterator[Section]:
    yield _endings(report)
    if report.hangups:
        yield _hangups(report)
    if report.fields:
        yield _fields(report)
        rows: list[list[Cell]] = [[each["phrase"], each["field"], each["count"]] for each in report.unmatched]
        note = "Phrases are kept only in fields marked safe, as by the property vxml.sensitive=false."
        yield Section("Unmatched phrases", [note], ("Phrase", "Field", "Times"), rows)
    if report.turns and report.seconds:
        yield _lengths(report.turns, report.seconds)
    if len(report.versions) > 1:
        yield from _versions(report)
    yield _survey(report)
    yield _paradise(report)


def _endings(report: AppReport) -> Section:
    completed = (
        "the app logged the outcome success"
        if report.completion_basis == "outcome"
        else "the app ended or transferred it without an error, as this app logs no outcomes"
    )
    notes = [f"A call is complete if {completed}. It is contained if no transfer was tried."]
    if report.outcomes:
        notes.append(
            f"Outcomes: {', '.join(f'{name} {count:,}' for name, count in report.outcomes.items())}."
        )
    if report.without_timeline:
        notes.append(f"Calls with no timeline, which count only here: {report.without_timeline:,}.")
    rows: list[list[Cell]] = [
        [reason, count, PERCENT.format(count / report.calls), Bar((count / report.calls,))]
        for reason, count in report.endings.items()
    ]
    first, last = (date.fromisoformat(end(report.days)).toordinal() for end in (min, max))
    days = [date.fromordinal(day).isoformat() for day in range(max(first, last - MAX_DAYS + 1), last + 1)]
    daily = Columns("Calls a day (UTC)", [day[5:] for day in days], [report.days.get(day, 0) for day in days])
    return Section(
        "How calls ended", notes, ("Reason", "Calls", "Share", ""), rows, [daily] * (len(days) > 1)
    )


def _hangups(report: AppReport) -> Section:
    most = max(each["hangups"] for each in report.hangups)
    rows: list[list[Cell]] = []
    for each in report.hangups:
        early, late = each["without_success"], each["hangups"] - each["without_success"]
        rows.append([each["place"], early, late, Bar((early / most, late / most))])
    series = ("Without success", "After success")
    return Section("Where callers hang up", [], ("Place", *series, ""), rows, plotted=series)


def _fields(report: AppReport) -> Section:
    worst = max((each["nomatch"] + each["noinput"]) / each["turns"] for each in report.fields) or 1
    rows: list[list[Cell]] = []
    for each in report.fields:
        shares = (each["nomatch"] / each["turns"], each["noinput"] / each["turns"])
        bar = Bar(tuple(share / worst for share in shares))
        rows.append([each["field"], each["turns"], *map(PERCENT.format, shares), bar])
    note = "The fields with the most failed turns come first."
    series = ("Nomatch", "Noinput")
    return Section("Trouble by field", [note], ("Field", "Turns", *series, ""), rows, plotted=series)


def _lengths(turns: Distribution, seconds: Distribution) -> Section:
    note = (
        f"The median call takes {turns.median:g} turns and {seconds.median:.0f} s. Nine in ten take at most "
        f"{turns.p90:.0f} turns, and {seconds.p90:.0f} s. A survey is not counted."
    )
    plots = [
        Columns(title, [str(index * each.bin_width) for index in range(len(each.bins))], each.bins)
        for title, each in (("Calls by turns", turns), ("Calls by seconds", seconds))
    ]
    for plot in plots:
        plot.labels[-1] += "+"
    return Section("Turns and time", [note], plots=plots)


def _versions(report: AppReport) -> Iterator[Section]:
    newest = report.versions[::-1]
    names = [str(each.version or "none") for each in newest]
    plots = whiskers([each.measures.completion for each in newest], (0, 1))
    rows: list[list[Cell]] = [
        [name, each.calls, *_values(each.measures), plot]
        for name, each, plot in zip(names, newest, plots, strict=True)
    ]
    notes = [
        f"Version {name} logged no outcome, so none of its calls counts as complete."
        for name, each in zip(names, newest, strict=True)
        if report.outcomes and not each.outcomes_logged
    ]
    yield Section(
        "Versions",
        notes,
        ("Version", "Calls", *map(str.capitalize, FORMATS), ""),
        rows,
        plotted=("Completion",),
    )
    rows = []
    for new, old, each in zip(names, names[1:], newest, strict=False):
        for name, style in FORMATS.items():
            if change := getattr(each.change, name):
                signed = style.replace(":", ":+")
                verdict = ("rose" if change.value > 0 else "fell") if change.excludes_zero else "unclear"
                rows.append(
                    [
                        f"{old} to {new}: {name}",
                        signed.format(change.value),
                        _interval(change, signed),
                        verdict,
                    ]
                )
    note = "Callers were not assigned to versions at random, so a change may have other causes."
    headings = ("Versions and measure", "Change", "Interval", "Verdict")
    yield Section(
        "Changes between versions", [note if rows else "There are too few calls to compare."], headings, rows
    )


def _survey(report: AppReport) -> Section:
    plots = whiskers([each["mean"] for each in report.survey], (0, 5))
    rows: list[list[Cell]] = [
        [each["question"], each["answers"], *_estimate(each["mean"], "{:.2f}"), plot]
        for each, plot in zip(report.survey, plots, strict=True)
    ]
    notes = [
        "A call's satisfaction is the mean of its scores." if rows else "No call logged a survey.NAME score."
    ]
    notes += [
        f"{label} was masked or no number in {count:,} calls: log it under vxml.sensitive=false."
        for label, count in report.unusable_logs.items()
    ]
    return Section("Survey", notes, ("Question", "Answers", "Mean", "Interval", ""), rows)


def _paradise(report: AppReport) -> Section:
    kappa, fit = report.kappa, report.regression
    notes = [
        f"Kappa is declined: {kappa.declined}."
        if isinstance(kappa, Declined)
        else f"Kappa is {kappa.kappa.value:.2f} ({_interval(kappa.kappa, '{:.2f}')}) over "
        f"{kappa.calls:,} calls. Agreement is {kappa.agreement:.1%}, and chance gives {kappa.chance:.1%}."
    ]
    if isinstance(fit, Declined):
        return Section("PARADISE", [*notes, f"The regression is declined: {fit.declined}."])
    notes.append(
        f"Over {fit.calls:,} surveyed calls, these explain {fit.r_squared:.0%} of satisfaction's variance "
        f"({max(0, fit.predicted_r_squared):.0%} with each call held out). Weights are on z-scores."
    )
    notes += [f"Left out: {name}, as {why}." for name, why in fit.left_out.items()]
    rows: list[list[Cell]] = [
        [
            each.predictor,
            *_estimate(each.weight, "{:+.2f}"),
            f"{each.p:.3f}" if each.p >= 0.001 else "<0.001",
            plot,
        ]
        for each, plot in zip(fit.weights, whiskers([each.weight for each in fit.weights]), strict=True)
    ]
    return Section("PARADISE", notes, ("Predictor", "Weight", "Interval", "p", ""), rows)


def _values(measures: Measures) -> list[str]:
    return [_estimate(getattr(measures, name), style)[0] for name, style in FORMATS.items()]


def _estimate(estimate: Estimate | None, style: str) -> tuple[str, str]:
    return (style.format(estimate.value), _interval(estimate, style)) if estimate else ("-", "-")


def _interval(estimate: Estimate, style: str) -> str:
    return f"{style.format(estimate.low)} to {style.format(estimate.high)}"
