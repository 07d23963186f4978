"""Stretches of a film, in seconds from its first frame."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

T = TypeVar("T")

CLIP_SECONDS = 32
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_SECONDS = re.compile(r"(\d+(?:\.\d*|,\d{1,2})?)\s*(?:s|secs?|seconds)?")


@dataclass(frozen=True, order=True)
class Span:
    start: float
    end: float
    text: str = ""

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> Self:
        return cls(fields["start"], fields["end"], fields.get("text") or "")

    def record(self) -> dict[str, Any]:
        return {"start": self.start, "end": self.end, "text": self.text}

    def overlaps(self, other: "Span") -> bool:
        """Spans that only touch do not overlap; an instant belongs to the span that it falls in."""
        return self.start == other.start or (self.start < other.end and other.start < self.end)

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def label(self) -> str:
        return f"{clock(self.start)}-{clock(self.end)}"


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def parse_time(value: object) -> float:
    """Seconds from 62.5, "62,5", "1:02.5" or "0:01:02,500"."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf:
        return value
    text = str(value).strip().lower()
    if match := _CLOCK.fullmatch(text):
        hours, minutes, seconds = match.groups("0")
        return int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
    if match := _SECONDS.fullmatch(text):
        return float(match[1].replace(",", "."))
    raise ValueError(f"{value!r} is not a time; write seconds (62.5) or h:mm:ss (0:01:02.5)")


def clip_spans(duration: float) -> list[Span]:
    starts = range(0, max(1, math.ceil(duration)), CLIP_SECONDS)
    return [Span(float(start), min(float(start + CLIP_SECONDS), duration)) for start in starts]


def clips_under(span: Span) -> range:
    """Numbers of the clips that a span overlaps."""
    first = int(span.start // CLIP_SECONDS)
    return range(first, max(first + 1, math.ceil(span.end / CLIP_SECONDS)))


def covered_seconds(spans: Iterable[Span]) -> float:
    total = reached = 0.0
    for span in sorted(spans):
        total += max(0.0, span.end - max(span.start, reached))
        reached = max(reached, span.end)
    return total


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, evenly spaced."""
    if len(items) <= count:
        return list(items)
    return [items[int((position + 0.5) * len(items) / count)] for position in range(count)]


def distance_of(evidence: Sequence[Span], duration: float, short_below: float, far_from: float) -> str:
    """How far apart a question's evidence lies, as a share of the film."""
    share = (max(span.end for span in evidence) - min(span.start for span in evidence)) / duration
    return "short" if share < short_below else "far" if share >= far_from else "medium"
