"""`stats`: the figures of the paper's section 3.5 and Figure 4."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean

from navqa.errors import NavqaError, RecordError
from navqa.messages import printable
from navqa.records import DISTANCES, REASONING_TYPES, Record, as_question, section
from navqa.stages import failed_stage, insisting_on
from navqa.tables import as_text

BAR_WIDTH = 30
DISTRIBUTIONS = {
    "by_distance": "Distance",
    "by_evidence_count": "Evidence events",
    "by_type": "Reasoning type",
}


def sound_questions(records: Iterable[Record]) -> list[Record]:
    """Figures about a data set would be wrong with a record left out, so any fault stops them."""
    questions = []
    for number, record in enumerate(records, start=1):
        with insisting_on(record, f"record {number}"):
            if stage := failed_stage(record):
                raise RecordError(f"the record failed in {stage}; rerun that stage, or pass it through refine")
            questions.append(as_question(record))
    if not questions:
        raise NavqaError("there are no questions")
    return questions


def stats(records: Iterable[Record]) -> Record:
    questions = sound_questions(records)
    sizes = [len(question.get("evidence") or ()) for question in questions]
    sources = {one["movie"]: section(one, "source") for one in questions}
    minutes = [source["duration"] / 60 for source in sources.values() if source.get("duration")]
    touched: dict[str, set[int]] = defaultdict(set)
    for question in questions:
        touched[question["movie"]].update(one["scene"] for one in question.get("evidence") or () if "scene" in one)
    coverage = [len(touched[movie]) / source["scenes"] for movie, source in sources.items() if source.get("scenes")]
    return {
        "movies": len(touched),
        "questions": len(questions),
        "evidence_spans": sum(sizes),
        "evidence_per_question": round(fmean(sizes), 2),
        "questions_per_movie": round(len(questions) / len(touched), 2),
        "shortest_minutes": round(min(minutes), 1) if minutes else None,
        "longest_minutes": round(max(minutes), 1) if minutes else None,
        "scene_coverage": round(fmean(coverage), 3) if coverage else None,
        "by_distance": _tally(questions, "distance", DISTANCES),
        "by_evidence_count": {str(size): count for size, count in sorted(Counter(sizes).items())},
        "by_type": _tally(questions, "reasoning_type", REASONING_TYPES),
    }


def _tally(questions: list[Record], field: str, labels: tuple[str, ...]) -> dict[str, int]:
    return dict.fromkeys(labels, 0) | Counter(question.get(field) or "unlabelled" for question in questions)


def stats_text(figures: Record) -> str:
    totals = [
        [name.replace("_", " ").capitalize(), value] for name, value in figures.items() if name not in DISTRIBUTIONS
    ]
    blocks = [as_text(totals)]
    for name, title in DISTRIBUTIONS.items():
        counts, most = figures[name], max(figures[name].values())
        rows = [[label, count, f"{count / figures['questions']:.0%}"] for label, count in counts.items()]
        heading, *lines = as_text([[title, "n", "share"], *rows]).splitlines()
        bars = ("\u2588" * round(BAR_WIDTH * count / most) for count in counts.values())
        blocks.append("".join(f"{line}\n" for line in [heading, *map("{}  {}".format, lines, bars)]))
    return printable("\n".join(blocks))
