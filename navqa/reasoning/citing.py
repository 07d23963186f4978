"""Choosing the passages that an answer rests on. A small model's own citations are worth little."""

import math
from collections import Counter

from navqa.claims import all_claims
from navqa.reasoning.evidence import Exhibit
from navqa.text import stems

MOST_FOR_A_CLAIM = 2
# In units of a word that only one passage has.
ENOUGH_IN_COMMON = 0.7


class Sources:
    def __init__(self, exhibits: list[Exhibit]) -> None:
        self._words = {one: set(stems(one.span.text)) for one in exhibits if one.span.text}
        counts = Counter(word for found in self._words.values() for word in found)
        self.words = set(counts)
        self.only_stills = all(one.still for one in self._words)
        most = math.log(len(self._words) + 1)
        self._rarity = {
            word: math.log((len(self._words) + 1) / count) / most for word, count in counts.items()
        }

    def of_claim(self, claim: str) -> list[Exhibit]:
        """The few passages that between them hold most of the claim's telling words."""
        left = set(stems(claim))
        chosen: list[Exhibit] = []
        while self._words and len(chosen) < MOST_FOR_A_CLAIM:
            shared = {
                one: math.fsum(self._rarity[word] for word in found & left)
                for one, found in self._words.items()
            }
            best = max(shared, key=lambda one: (shared[one], one.relevance))
            if shared[best] < ENOUGH_IN_COMMON * (1 + len(chosen)):
                break
            chosen.append(best)
            left -= self._words[best]
        return chosen

    def of_answer(self, answer: str) -> list[Exhibit]:
        chosen = {one for claim in all_claims(answer) for one in self.of_claim(claim)}
        return [one for one in self._words if one in chosen]
