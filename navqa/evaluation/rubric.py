"""What every judge gives: four dimensions, each from 0 to 5, with a reason."""

from typing import NamedTuple, Protocol

from navqa.records import Record
from navqa.tasks import Pace, Task

DIMENSIONS = ("comprehensiveness", "depth", "evidence", "reasoning")
TOP_SCORE = 5


class Mark(NamedTuple):
    # None where the reference gives nothing to measure.
    score: float | None
    reason: str


class Judge(Protocol):
    # The record's `judge` field. Scores can be compared only where it is equal.
    stamp: dict[str, str]
    pace: Pace

    def dimensions(self, record: Record) -> tuple[str, ...]:
        """Those that this reference can be scored on, whatever the prediction."""

    def marks(self, record: Record) -> Task[dict[str, Mark]]: ...
