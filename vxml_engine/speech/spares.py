"""Decoders that are made when all are busy, and kept for the next utterance."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

MAX_SPARES = 8


class Spares(Generic[T]):
    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._idle = deque([make()], MAX_SPARES)

    def take(self) -> T:
        return self._idle.pop() if self._idle else self._make()

    def give_back(self, spare: T) -> None:
        self._idle.append(spare)
