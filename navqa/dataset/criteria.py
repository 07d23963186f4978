"""The six criteria of paper 3.4, and the part of each that code can check."""

import re
from dataclasses import dataclass, field

from navqa.dataset.evidence import FEWEST_EVENTS, unused_events
from navqa.dataset.films import Film
from navqa.dataset.names import named_in, names_in
from navqa.records import Record, spans_of
from navqa.spans import Span

CRITERIA = (
    "character_agnostic",
    "visually_identifiable",
    "video_grounded_framing",
    "completeness",
    "minimality",
    "faithfulness",
)
TOP_SCORE = 5
PASS_FROM = 4
MENDABLE = 2

UNSEEN = re.compile(
    r"\b(?:says?|said|hears?|heard|sounds?|noises?|music|dialogue|narrator|soundtrack|director|actor|actress|novel)\b",
    re.IGNORECASE,
)
_ABOUT_THE_PROMPT = re.compile(
    r"\b(?:(?:event|scene|shot|note) #?\d+|(?:these|given|listed|above|provided) events|the (?:text|notes|passage|list"
    r"|descriptions?|evidence|annotations?)\b|(?:first|second|third|fourth|last|final) event|\d+:\d\d)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Finding:
    score: int
    reason: str
    # What `refine` can do about it: names to replace, evidence to drop or add, or a shorter answer.
    remedy: Record = field(default_factory=dict)

    def record(self) -> Record:
        return {"score": self.score, "reason": self.reason} | self.remedy


def checked_in_code(question: Record, film: Film) -> dict[str, Finding]:
    wording = f"{question['question']} {question['answer']}"
    evidence = spans_of(question, "evidence")
    return {
        "character_agnostic": _names(question, evidence, film),
        "visually_identifiable": _free_of(
            UNSEEN, wording, "rests on {!r}, which cannot be seen", "Nothing in it needs sound."
        ),
        "video_grounded_framing": _framing(question["question"], wording),
        "completeness": Finding(TOP_SCORE, "It has evidence.")
        if len(evidence) >= FEWEST_EVENTS
        else Finding(MENDABLE, f"It needs {FEWEST_EVENTS} or more evidence events."),
        "minimality": _minimality(question, evidence),
        "faithfulness": _real_times(evidence, film),
    }


def _names(question: Record, evidence: list[Span], film: Film) -> Finding:
    texts = [question["question"], question["answer"], *(span.text for span in evidence)]
    names = named_in(" ".join(texts), [*film.cast, *names_in([*texts, *(event["text"] for event in film.events)])])
    return (
        Finding(MENDABLE, f"It names {', '.join(names)}.", {"names": names})
        if names
        else Finding(TOP_SCORE, "It names nobody.")
    )


def _free_of(pattern: re.Pattern[str], text: str, fault: str, otherwise: str) -> Finding:
    found = pattern.search(text)
    return Finding(MENDABLE + 1, f"It {fault.format(found[0])}.") if found else Finding(TOP_SCORE, otherwise)


def _framing(asked: str, wording: str) -> Finding:
    if "?" not in asked and not re.match(r"(?:describe|explain|compare|trace)\b", asked, re.IGNORECASE):
        return Finding(MENDABLE, "It asks nothing.")
    return _free_of(
        _ABOUT_THE_PROMPT,
        wording,
        "speaks of {!r}, which a viewer does not have",
        "It is put as a viewer would.",
    )


def _minimality(question: Record, evidence: list[Span]) -> Finding:
    unused = unused_events(question["question"], question["answer"], [span.text for span in evidence])
    if not unused:
        return Finding(TOP_SCORE, "Every evidence event is used.")
    return Finding(MENDABLE + 1, f"Nothing uses: {' '.join(evidence[at].text for at in unused)}", {"drop": unused})


def _real_times(evidence: list[Span], film: Film) -> Finding:
    for span in evidence:
        late = film.duration is not None and span.start >= film.duration
        if late or (film.events and not any(span.overlaps(Span.of(event)) for event in film.events)):
            return Finding(0, f"The film has no event at {span.label}.")
    return Finding(TOP_SCORE, "Its evidence lies in the film.")
