"""Holding a small writer to its events' own words. Where it brings in others, it has mostly made something up."""

import re

from navqa.dataset.evidence import unused_events
from navqa.text import as_sentence, roots, stems

# Words that a question or a retelling needs, and that add nothing to the story.
_FRAMING = """
    first later next finally eventually initially ultimately end begin start continue throughout time story narrative
    film happen become lead change behaviour behavior part role play treat interact interaction relation react respond
    different occur go take taken step across regard progress scene unfold situation
"""
_FRAME = frozenset(stems(_FRAMING))
_STATES_A_CAUSE = re.compile(r"\b(?:because|so that|in order to|leading to|leads to)\b", re.IGNORECASE)
_STARTING_POINT = re.compile(r"\b(?:after|when|once|if)\b(.*)", re.IGNORECASE)
_SCENE_CHANGE = re.compile(r"^In the next (?:scene|shot), ")
# An event with this share of its words in the question needs no retelling.
GIVEN_FROM = 0.7


def held_to(events: list[str], question: str, answer: str, what_if: bool) -> str:
    """The answer or, if it strays, the events that it draws on as they were written. Empty if neither will do."""
    start = _starting_event(question, events)
    used = [at for at in range(len(events)) if at not in unused_events(question, answer, events)]
    if _strays(question, events) or not used or used[-1] <= start:
        return ""
    if used[0] >= start and not _strays(answer, events):
        return answer
    asked = set(stems(question))
    told = [_SCENE_CHANGE.sub("", events[at]) for at in used if at >= start]
    new = [event for event in told if sum(word in asked for word in stems(event)) < GIVEN_FROM * len(stems(event))]
    return "" if what_if else " ".join(map(as_sentence, new))


def _starting_event(question: str, events: list[str]) -> int:
    """The event that "after", "when" or "if" points to. Earlier ones cannot be the answer."""
    point = _STARTING_POINT.search(question)
    return max(range(len(events)), key=lambda at: len(roots(point[1]) & roots(events[at]))) if point else 0


def _strays(text: str, events: list[str]) -> bool:
    told = " ".join(events)
    brings_words = any(word not in _FRAME and not roots(word) <= roots(told) for word in stems(text))
    return brings_words or any(link not in told for link in _STATES_A_CAUSE.findall(text))
