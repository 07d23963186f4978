"""Planning questions: chains of events that are really linked, balanced over types and distances."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from navqa.records import DISTANCES, REASONING_TYPES
from navqa.settings import Settings
from navqa.spans import Span, distance_of
from navqa.text import stem, stems

# Events in a chain, taken in turn: about four on average.
SIZES = (4, 3, 4, 5)
# Words of manner and framing, which link nothing.
_EMPTY_WORDS = """
    cartoon large small big look looks looking stand standing sit sitting scene background begin begins continue
    take takes make makes go goes come comes turn turns next start starts seem seems one two screen camera someone
"""
_EMPTY = {stem(word) for word in _EMPTY_WORDS.split()}
# An event's successor is often its effect, if the two share anything at all.
NEXT_BONUS = 0.6
ANCHORS_TRIED = 6
GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Plan:
    reasoning_type: str
    events: tuple[int, ...]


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

    def plans(self) -> Iterator[Plan]:
        """Any 21 in a row cover each type at each distance, and any few are spread over the film."""
        offset, misses = self._random.random(), 0
        for turn in count():
            place = (offset + turn * GOLDEN) % 1
            chain = self._chain(place, DISTANCES[turn % len(DISTANCES)], SIZES[turn % len(SIZES)])
            misses = 0 if chain else misses + 1
            if misses > 4 * len(DISTANCES):
                return
            if chain:
                self._uses.update(chain)
                self._planned.add(chain)
                yield Plan(REASONING_TYPES[(len(self._planned) - 1) % len(REASONING_TYPES)], chain)

    def _chain(self, place: float, distance: str, size: int) -> tuple[int, ...] | None:
        """The best-linked new chain that has an event near `place`, a share of the way through the events."""
        nearest = sorted(range(len(self._events)), key=lambda at: abs(at - place * len(self._events)))
        grown = [found for anchor in nearest[:ANCHORS_TRIED] if (found := self._grown(anchor, distance, size))]
        fresh = [(strength, chain) for strength, chain in grown if chain not in self._planned]
        return max(fresh)[1] if fresh else None

    def _grown(self, anchor: int, distance: str, size: int) -> tuple[float, tuple[int, ...]] | None:
        chain, links, strengths = [anchor], Counter[int](), []
        while len(chain) < size:
            for other, strength in self._links(chain[-1]).items():
                links[other] += strength
            texts = {self._events[at].text for at in chain}
            fitting = [
                at for at in links if self._events[at].text not in texts and self._distance([*chain, at]) == distance
            ]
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

    def _distance(self, chain: list[int]) -> str:
        return distance_of([self._events[at] for at in chain], self._duration, *self._limits)
