"""Planning questions: chains of events that are really linked, balanced over types and distances."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, cycle
from typing import NamedTuple

from navqa.records import DISTANCES, REASONING_TYPES
from navqa.settings import Settings
from navqa.spans import Span, distance_of
from navqa.text import stem, stems

# Events in a chain, taken in turn: about four on average.
SIZES = (4, 3, 4, 5)
LONG_ROW = 6
# Words of manner and framing, which link nothing.
_EMPTY_WORDS = """
    cartoon large small big look looks looking stand standing sit sitting scene background begin begins continue
    take takes make makes go goes come comes turn turns next start starts seem seems one two screen camera someone
"""
_EMPTY = {stem(word) for word in _EMPTY_WORDS.split()}
# An event's successor is often its effect, if the two share anything at all.
NEXT_BONUS = 0.6
ABOUT_CAUSES = ("causal", "goal", "hypothetical")
_CLOSE_DISTANCES = ("short", "medium")
_WIDE_DISTANCES = ("far", "medium", "far", "far", "medium")
ANCHORS_TRIED = 6
GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Plan:
    reasoning_type: str
    events: tuple[int, ...]


class Shape(NamedTuple):
    distance: str
    size: int
    in_a_row: bool


class Planner:
    def __init__(self, events: list[Span], duration: float, settings: Settings, seed: str) -> None:
        self._events = events
        self._duration = duration
        self._limits = settings.short_below, settings.far_from
        self._random = random.Random(seed)
        self._words = [set(stems(event.text)) - _EMPTY for event in events]
        self._having: dict[str, list[int]] = defaultdict(list)
        for at, words in enumerate(self._words):
            for word in sorted(words):
                self._having[word].append(at)
        self._uses: Counter[int] = Counter()
        self._planned: set[tuple[int, ...]] = set()

    def plans(self, cautious: bool) -> Iterator[Plan]:
        """Balanced over types and over distances, and any few in a row are spread over the film.

        A small writer invents a cause for whatever it is shown. So a `cautious` plan asks about causes only
        of events that follow one another, and gives the other types more of the long distances.
        """
        offset, misses = self._random.random(), 0
        distances = {True: cycle(_CLOSE_DISTANCES), False: cycle(_WIDE_DISTANCES if cautious else DISTANCES)}
        for turn in count():
            kind = REASONING_TYPES[(len(self._planned) + misses // len(DISTANCES)) % len(REASONING_TYPES)]
            in_a_row = cautious and kind in ABOUT_CAUSES
            distance = next(distances[in_a_row])
            size = LONG_ROW if in_a_row and distance != "short" else SIZES[turn % len(SIZES)]
            wanted = Shape(distance, size, in_a_row)
            chain = self._chain((offset + turn * GOLDEN) % 1, wanted)
            misses = 0 if chain else misses + 1
            if misses > len(REASONING_TYPES) * len(DISTANCES):
                return
            if chain:
                self._uses.update(chain)
                self._planned.add(chain)
                yield Plan(kind, chain)

    def _chain(self, place: float, wanted: Shape) -> tuple[int, ...] | None:
        """The best-linked new chain that has an event near `place`, a share of the way through the events."""
        nearest = sorted(range(len(self._events)), key=lambda at: abs(at - place * len(self._events)))
        grown = [found for anchor in nearest[:ANCHORS_TRIED] if (found := self._grown(anchor, wanted))]
        fresh = [(strength, chain) for strength, chain in grown if chain not in self._planned]
        return max(fresh)[1] if fresh else None

    def _grown(self, anchor: int, wanted: Shape) -> tuple[float, tuple[int, ...]] | None:
        chain, links, strengths = [anchor], defaultdict[int, float](float), []
        while len(chain) < wanted.size:
            for other, strength in self._links(chain[-1]).items():
                links[other] += strength
            fitting = [at for at in links if self._fits(at, chain, wanted)]
            if not fitting:
                break
            chain.append(max(fitting, key=lambda at: links[at] / (1 + self._uses[at] / 2)))
            strengths.append(links[chain[-1]] / (len(chain) - 1))
        if not strengths:
            return None
        worn = 1 + sum(self._uses[at] for at in chain) / len(chain)
        return sum(strengths) / math.sqrt(len(strengths)) / worn, tuple(sorted(chain))

    def _links(self, at: int) -> dict[int, float]:
        """To each event that shares a character or an object: the rarer it is, the stronger the link."""
        links: dict[int, float] = defaultdict(float)
        for word in sorted(self._words[at]):
            rarity = math.log((len(self._events) + 1) / len(self._having[word])) / math.log(len(self._events) + 1)
            for other in self._having[word]:
                links[other] += rarity
        return {
            other: strength + NEXT_BONUS * (abs(other - at) == 1) for other, strength in links.items() if other != at
        }

    def _fits(self, at: int, chain: list[int], wanted: Shape) -> bool:
        if wanted.in_a_row and at not in (min(chain) - 1, max(chain) + 1):
            return False
        events = [self._events[one] for one in (at, *chain)]
        if events[0].text in (event.text for event in events[1:]):
            return False
        distance = distance_of(events, self._duration, *self._limits)
        # Events in a row reach a distance only step by step.
        return distance == wanted.distance or (wanted.in_a_row and distance == "short")
