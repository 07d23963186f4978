"""Threads: the events that one character, pair, object or run of causes holds together."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations, pairwise
from typing import NamedTuple

from navqa.dataset.mentions import Mention, mentions_in
from navqa.models.chat import Chat
from navqa.models.requests import Request
from navqa.prompting import Prompts
from navqa.spans import spread
from navqa.tasks import Task
from navqa.text import stems

# Something that acts this often, and in most of its mentions, is a character.
ACTS_OFTEN = 3
LIKELY_SHARE = 0.4
# A small model leans to no, so the line lies below zero.
CAUSE_FROM = -2.0
YES_NO_TOKENS = 8
_REFERS_BACK = re.compile(r"\b(?:he|she|it|they|him|them)\b", re.IGNORECASE)


class Thread(NamedTuple):
    about: str
    events: tuple[int, ...]


class Threads(NamedTuple):
    # Where a character appears, acts, and meets another.
    appearances: list[Thread]
    deeds: list[Thread]
    meetings: list[Thread]
    props: list[Thread]
    # Events that share a word, for a film in which nothing better is found.
    echoes: list[Thread]


def threads_of(texts: list[str], names: Iterable[str]) -> Threads:
    cast = set(names)
    mentions = mentions_in(texts, sorted(cast))
    of_thing: dict[str, list[tuple[int, Mention]]] = defaultdict(list)
    for at, found in enumerate(mentions):
        for mention in found:
            of_thing[mention.thing].append((at, mention))

    def is_character(thing: str) -> bool:
        acts = [at for at, mention in of_thing[thing] if mention.acts]
        return bool(acts) if thing in cast else len(acts) >= ACTS_OFTEN and 2 * len(acts) > len(of_thing[thing])

    def is_prop(thing: str) -> bool:
        return 2 * sum(mention.is_place for _, mention in of_thing[thing]) <= len(of_thing[thing])

    characters = set(filter(is_character, of_thing))
    props = set(filter(is_prop, of_thing.keys() - characters - cast))
    present = [sorted({one.thing for one in found} & characters) for found in mentions]
    return Threads(
        _gathered(present),
        _gathered([one.thing for one in found if one.acts and one.thing in characters] for found in mentions),
        _gathered(map(" and ".join, combinations(things, 2)) for things in present),
        _gathered([one.thing for one in found if one.thing in props] for found in mentions),
        [Thread("", thread.events) for thread in _gathered(map(stems, texts))],
    )


def _gathered(labels: Iterable[Iterable[str]]) -> list[Thread]:
    """A thread for each label that two or more events have."""
    having: dict[str, list[int]] = defaultdict(list)
    for at, own in enumerate(labels):
        for label in dict.fromkeys(own):
            having[label].append(at)
    return [Thread(label, tuple(events)) for label, events in having.items() if len(events) > 1]


def causal_runs(texts: list[str], most_asked: int, chat: Chat, prompts: Prompts) -> Task[list[Thread]]:
    """Events in a row, each of which the model takes for a result of the one before."""
    linked = [
        at
        for at, (first, second) in enumerate(pairwise(texts))
        if _REFERS_BACK.search(second) or not set(stems(first)).isdisjoint(stems(second))
    ]
    asked = spread(linked, most_asked)
    filled = (prompts.fill("check_cause", first=texts[at], second=texts[at + 1]) for at in asked)
    odds = yield from chat.odds([Request((prompt,), YES_NO_TOKENS) for prompt in filled])
    likeliest = sorted(zip(odds, asked, strict=True), reverse=True)[: max(1, round(LIKELY_SHARE * len(asked)))]
    runs: list[list[int]] = []
    for at in sorted(at for value, at in likeliest if value >= CAUSE_FROM):
        if not runs or runs[-1][-1] != at:
            runs.append([at])
        runs[-1].append(at + 1)
    return [Thread("", tuple(run)) for run in runs]
