"""Holding a small writer to its events' own words. Where it brings in others, it has mostly made something up."""

import re
from typing import NamedTuple

from navqa.dataset.evidence import unused_events
from navqa.text import as_sentence, roots, stems

# For the types that ask about a whole thread. A small writer tends to narrow them to what the thread does not show.
PLAIN_QUESTIONS = {
    "character": "How does the behaviour of {} change?",
    "social": "How does the relationship between {} develop?",
    "thematic": "What happens each time that the story comes back to {}?",
}
# Words that a question or a retelling needs, and that add nothing to the story.
_FRAMING = """
    first later next finally eventually initially ultimately end begin start continue throughout time story narrative
    film happen become lead change behaviour behavior part role play react respond
    different occur go take taken step across regard progress scene unfold situation
"""
_FRAME = frozenset(stems(_FRAMING))
_OF_RELATIONS = "treat interact relation"
_STATES_A_CAUSE = re.compile(r"\b(?:because|so that|in order to|leading to|leads to)\b", re.IGNORECASE)
_STARTING_POINT = re.compile(r"\b(?:after|when|once|if)\b(.*)", re.IGNORECASE)
_PHRASE_END = re.compile(r"[,.;]| (?:and|but|then) ")
_SCENE_CHANGE = re.compile(r"^In the next (?:scene|shot), ")
_OPENS_WITH_ITS_SUBJECT = re.compile(r"(?:An?|The|He|She|It|They|Two|Three)\b")
# An event with this share of its words in the question needs no retelling.
GIVEN_FROM = 0.7


class Wording(NamedTuple):
    question: str
    answer: str
    # Positions of the events that it rests on.
    used: list[int]


def as_written(question: str, answer: str, events: list[str]) -> Wording:
    unused = unused_events(question, answer, events)
    return Wording(question, answer, [at for at in range(len(events)) if at not in unused])


def held_to(events: list[str], written: Wording, kind: str, about: str) -> Wording | None:
    """What was written, with a plain question or the events' own sentences in place of a part that strays."""
    question, answer, used = written
    if about and kind in PLAIN_QUESTIONS:
        if _strays(question, f"{about} {_OF_RELATIONS}"):
            # The answer goes with it, since its "it" may point into the question.
            question, used = PLAIN_QUESTIONS[kind].format(about), []
        wanted = list(range(len(events)))
    else:
        start = _starting_event(question, events)
        wanted = [at for at in used if at >= start]
        if _strays(question, " ".join(events)) or not wanted or wanted[-1] == start:
            return None
    if kind == "hypothetical":
        return written if wanted == used and not _strays(answer, " ".join(events)) else None
    # A phrase that takes words from two events tells of a third, which never happened.
    mixes = any(all(_strays(phrase, f"{about} {event}") for event in events) for phrase in _PHRASE_END.split(answer))
    if wanted != used or mixes:
        answer = _retold([events[at] for at in wanted], question, "Later," if kind in PLAIN_QUESTIONS else "Then")
    return Wording(question, answer, wanted) if answer else None


def _starting_event(question: str, events: list[str]) -> int:
    """The event that "after", "when" or "if" points to. Earlier ones cannot be the answer."""
    point = _STARTING_POINT.search(question)
    return max(range(len(events)), key=lambda at: len(roots(point[1]) & roots(events[at]))) if point else 0


def _strays(text: str, told: str) -> bool:
    brings_words = any(word not in _FRAME and not roots(word) <= roots(told) for word in stems(text))
    return brings_words or any(link not in told for link in _STATES_A_CAUSE.findall(text))


def _retold(events: list[str], question: str, link: str) -> str:
    asked = set(stems(question))
    new = [one for one in events if sum(word in asked for word in stems(one)) < GIVEN_FROM * len(stems(one))]
    told = [as_sentence(_SCENE_CHANGE.sub("", event)) for event in new]
    return " ".join(
        f"{link} {one[0].lower()}{one[1:]}" if at and _OPENS_WITH_ITS_SUBJECT.match(one) else one
        for at, one in enumerate(told)
    )
