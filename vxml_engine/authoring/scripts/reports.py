"""Results, for a person and as JUnit XML."""

from __future__ import annotations

from collections import Counter

from lxml import etree

from vxml_engine.authoring.scripts.runner import Result
from vxml_engine.authoring.scripts.steps import Step
from vxml_engine.authoring.target import printable, shown
from vxml_engine.interpreter.trace import Heard, Prompted
from vxml_engine.simulator.transcript import describe, detail


def transcript(result: Result) -> list[str]:
    lines = []
    for entry in result.history:
        if isinstance(entry, Step):
            lines.append(_labelled("caller", entry.text))
        elif text := describe(entry) or (
            isinstance(entry, Heard) and entry.confidence != 1 and detail(entry)
        ):
            lines.append(_labelled("app" if isinstance(entry, Prompted) else "", shown(text)))
    return lines


def explain(result: Result) -> str:
    """Why it did not pass."""
    path = shown(result.script.path)
    lines = []
    if failure := result.failure:
        lines += [*transcript(result), "", f"  {path}:{failure.step.line}: {failure.step.text}"]
        lines += [_labelled("expected", failure.expected), _labelled("actual", shown(failure.actual))]
    skipped = sum(reason == "not reached" for _, reason in result.unchecked)
    for step, reason in result.unchecked[: len(result.unchecked) - skipped]:
        lines.append(f"  {path}:{step.line}: unchecked: {step.text} ({reason})")
    return "\n".join(lines + ([f"  and the assertions after that: {skipped}"] if skipped else []))


def _labelled(label: str, text: str) -> str:
    return f"{label and label + ':':>11} {text}"


def heading(result: Result) -> str:
    return f"{result.status.upper()} {shown(result.script.path)}:{result.script.line} {result.script.name}"


def summary(results: list[Result], seconds: float) -> str:
    counts = Counter(each.status for each in results)
    text = f"{counts['passed']} passed, {counts['failed']} failed"
    if counts["incomplete"]:
        unchecked = sum(len(each.unchecked) for each in results)
        text += f", {counts['incomplete']} incomplete (unchecked steps: {unchecked})"
    return f"{text} in {seconds:.1f} s"


def junit(results: list[Result]) -> bytes:
    counts = Counter(each.status for each in results)
    root = etree.Element("testsuites")
    suite = etree.SubElement(root, "testsuite", name="vxml", tests=str(len(results)), errors="0")
    suite.attrib.update({"failures": str(counts["failed"]), "skipped": str(counts["incomplete"])})
    suite.set("time", f"{sum(each.seconds for each in results):.3f}")
    for result in results:
        script, file = result.script, shown(result.script.path)
        case = etree.SubElement(suite, "testcase", classname=file, name=printable(script.name), file=file)
        case.attrib.update({"line": str(script.line), "time": f"{result.seconds:.3f}"})
        if failure := result.failure:
            message = f"line {failure.step.line}: expected {failure.expected}; actual: {failure.actual}"
            etree.SubElement(case, "failure", message=printable(message)).text = printable(explain(result))
        elif result.unchecked:
            message = f"unchecked steps: {len(result.unchecked)}"
            etree.SubElement(case, "skipped", message=message).text = printable(explain(result))
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True)
