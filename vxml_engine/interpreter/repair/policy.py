"""What an app asks of repair, and the moves that repair may make."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

Move = Literal["accept", "implicit", "explicit", "ask", "troubleshoot", "giveup"]


class Policy(NamedTuple):
    """Costs are in turns."""

    strategy: Literal["none", "explicit", "implicit", "thresholds", "utility"]
    confidencelevel: float
    explicitlevel: float
    implicitlevel: float
    answerlevel: float
    troubleshoot: int
    maxturns: int
    stakes: float
    giveupcost: float
    calibration: tuple[float, float, float]
    """For a confidence's log-odds: a slope, a shift, and what the loudest noise takes away."""


PROPERTIES = ("vxml.confirm", "confidencelevel", *(f"vxml.confirm.{name}" for name in Policy._fields[2:]))
"""The property for each field of a `Policy`."""


class Means(NamedTuple):
    """What the dialog allows at this point."""

    objection: bool = False
    """Another question follows, at which the caller could object to a value read back."""
    keypad: bool = False
    giveup: bool = False


class Decision(NamedTuple):
    move: Move
    value: str | None
    """The likeliest, if any."""
    confidence: float
    why: str
    """It never names a value, as it is not masked."""
    costs: Mapping[Move, float] | None = None
