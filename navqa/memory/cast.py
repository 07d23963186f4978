"""Settling over a whole film who is in it, so that the rabbit is always a rabbit.

A small describer guesses afresh at every frame. The frame encoder guesses too, but makes other mistakes,
so a kind of character belongs to the cast when the two keep agreeing on it.
"""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

Reader = Callable[[list[str]], list[np.ndarray]]

PERSON = "person"
_PEOPLE = """
    person people man men woman women boy girl child children kid baby lady soldier sailor worker human
"""
_ANIMALS = """
    ape bat bear bird bull camel cat chicken chinchilla chipmunk cow crocodile deer dinosaur dog dolphin donkey
    dragon duck eagle elephant fox frog giraffe goat gorilla hamster hedgehog hippo horse kangaroo koala lion
    lizard monkey mouse owl panda parrot penguin pig rabbit raccoon rat rhino shark sheep sloth snake squirrel
    tiger turtle whale wolf zebra
"""
_KINDS = (
    dict.fromkeys(_PEOPLE.split(), PERSON)
    | {animal: animal for animal in _ANIMALS.split()}
    | {"bunny": "rabbit", "hare": "rabbit", "kitten": "cat", "puppy": "dog", "mice": "mouse", "lamb": "sheep"}
)
_VAGUE = ("character", "creature", "animal")
# A word before "hat" or the like names a thing, not a character.
_MENTION = re.compile(
    rf"\b(?:(an?) )?(?:polar )?({'|'.join([*_KINDS, *_VAGUE])})(e?s)?\b(?!-|(?:'s)? (?:hat|cap|suit|costume|mask))",
    re.IGNORECASE,
)
NOBODY = "a landscape with nobody in it."
# Differences in cosine between a frame and two short texts.
CLOSE = 0.02
CLEAR = 0.01
# A describer that often mistakes who is in a film is wrong about its rare characters and details too.
WELL_SEEN_FROM = 0.75


class Cast:
    def __init__(self, captions: list[str], frames: np.ndarray, read: Reader) -> None:
        """`frames` has the vector of each caption's frame, and `read` puts texts in the same space."""
        words = sorted({word for caption in captions for word in _words_in(caption)})
        likeness = frames @ np.stack(read([NOBODY, *(f"a {word}." for word in words)])).T
        self._nobody = likeness[:, 0]
        self._likeness: dict[str, np.ndarray] = {}
        for word, column in zip(words, likeness.T[1:], strict=True):
            self._likeness[_KINDS[word]] = np.maximum(column, self._likeness.get(_KINDS[word], -1))
        self._named = [{_KINDS[word] for word in _words_in(caption)} for caption in captions]
        named = Counter(kind for kinds in self._named for kind in kinds)
        agreed = Counter(kind for at, kinds in enumerate(self._named) for kind in kinds if self._agreed(at, kind))
        self.is_well_seen = agreed.total() >= WELL_SEEN_FROM * named.total()
        self.members = sorted(kind for kind in named if agreed[kind] >= max(2, named[kind] / 3))

    def doubts(self, at: int, text: str) -> bool:
        """Whether the text names someone whom frame `at` does not bear out."""
        return any(not self._stands(at, _KINDS[word]) for word in _words_in(text))

    def renamed(self, at: int, text: str) -> str:
        """The text with each doubted or vague character called by the cast's word, or else "figure"."""
        used: set[str] = set()

        def rename(mention: re.Match[str]) -> str:
            article, word, plural = mention[1], mention[2].lower(), mention[3] or ""
            kind = _KINDS.get(word)
            if kind and self._stands(at, kind):
                used.add(kind)
                name = kind if kind != PERSON and kind in self.members and not plural else word + plural
            else:
                best = None if plural or used else self._likeliest(at, surely=not kind)
                used.add(best or word)
                name = best or ("figure" + "s" * bool(plural) if kind else word + plural)
            if name == word + plural:
                return mention[0]
            return f"{article[0]}{'n' * (name[0] in 'aeiou')} {name}" if article else name

        return _MENTION.sub(rename, text)

    def _agreed(self, at: int, kind: str) -> bool:
        """Others whom the caption names are no rivals: a girl with a cat looks more like one than the other."""
        rivals = [scores[at] for other, scores in self._likeness.items() if other not in self._named[at]]
        return self._likeness[kind][at] >= max(rivals, default=-1)

    def _stands(self, at: int, kind: str) -> bool:
        if kind not in self.members:
            return self.is_well_seen and self._agreed(at, kind)
        rivals = [self._likeness[other][at] for other in self.members if other not in self._named[at]]
        return self._likeness[kind][at] >= max(rivals, default=-1) - CLOSE

    def _likeliest(self, at: int, surely: bool) -> str | None:
        ranked = sorted(((self._likeness[kind][at], kind) for kind in self.members), reverse=True)
        if not ranked or ranked[0][0] < self._nobody[at] - CLOSE:
            return None
        (score, kind), runner_up = ranked[0], ranked[1][0] if len(ranked) > 1 else -1
        unsure = kind == PERSON or score < max(runner_up, self._nobody[at]) + CLEAR
        return None if surely and unsure else kind


def _words_in(text: str) -> list[str]:
    return [word for mention in _MENTION.finditer(text) if (word := mention[2].lower()) in _KINDS]
