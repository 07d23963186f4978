"""Joining predictions to the questions that they answer."""

from collections.abc import Iterable, Iterator

from navqa.errors import RecordError
from navqa.jsonl import Row
from navqa.records import (
    ANSWER_FIELDS,
    RETRIEVAL_FIELDS,
    SCORE_FIELDS,
    Record,
    as_question,
    derive_id,
    question_set,
    tidy,
    without,
)
from navqa.stages import failed, failed_stage, insisting_on
from navqa.text import words

STAGE = "judge"
# With a file of references, a system has no say in these.
_FROM_REFERENCE = ("answer", "evidence", "reasoning_type", "source")

Identity = tuple[str | None, str]


def identity(record: Record) -> Identity:
    return record.get("movie"), str(record.get("id"))


def _wording(record: Record) -> str:
    return " ".join(words(record.get("question") or ""))


class References:
    def __init__(self, records: Iterable[Record]) -> None:
        rows = list(records)
        self._stamp = question_set(rows)
        self._all: dict[Identity, Record] = {}
        self._by_id: dict[str, list[Record]] = {}
        self._by_wording: dict[str, list[Record]] = {}
        for number, row in enumerate(rows, start=1):
            with insisting_on(row, f"reference {number}"):
                reference = as_question(row, needs_movie=False)
                if identity(reference) in self._all:
                    raise RecordError(f"duplicate id {reference['id']!r}")
            self._all[identity(reference)] = reference
            self._by_id.setdefault(str(reference["id"]), []).append(reference)
            self._by_wording.setdefault(_wording(reference), []).append(reference)

    def joined(self, prediction: Record) -> Record:
        movie, given, wording = prediction.get("movie"), prediction.get("id"), _wording(prediction)
        derived = given is None or (wording and given == derive_id(movie or "", prediction["question"]))
        found = self._by_wording.get(wording, []) if derived else self._by_id.get(str(given), [])
        found = [one for one in found if movie is None or one.get("movie") in (None, movie)]
        name = f"question {prediction.get('question')!r}" if given is None else f"id {given!r}"
        if len(found) != 1:
            where = f" for movie {movie!r}" if movie else ""
            raise RecordError(f"{name} fits {len(found)} references" if found else f"unknown {name}{where}")
        reference = without(found[0], ANSWER_FIELDS + RETRIEVAL_FIELDS)
        if wording and wording != _wording(reference):
            raise RecordError(f"{name} asks {prediction['question']!r}, and its reference {reference['question']!r}")
        own = without(prediction, _FROM_REFERENCE)
        decided = {name: reference[name] for name in ("id", "question", "distance") if reference.get(name) is not None}
        return reference | own | decided | {"question_set": self._stamp}

    def unanswered(self, seen: set[Identity], movies: set[str | None] | None) -> Iterator[Record]:
        for key, reference in self._all.items():
            if key not in seen and (movies is None or key[0] in movies):
                yield without(reference, ANSWER_FIELDS + RETRIEVAL_FIELDS) | {"question_set": self._stamp}


def with_references(predictions: Iterable[Record], references: References | None) -> Iterator[Record]:
    """Each prediction with its reference, or with an error; then the references that have no prediction."""
    seen: set[Identity] = set()
    shard: Record = {}
    for row in predictions:
        upstream = failed_stage(row) not in (None, STAGE)
        shard = {"shard": row["shard"]} if "shard" in row else shard
        record = without(row, SCORE_FIELDS if upstream else (*SCORE_FIELDS, "error"))
        try:
            record = tidy(record)
            record = as_question(references.joined(record) if references else record, needs_movie=False)
            if identity(record) in seen:
                raise RecordError(f"duplicate id {record['id']!r}")
            seen.add(identity(record))
        except RecordError as error:
            # Its question was answered, if badly, so it must not come back as missing too.
            seen.add(identity(record))
            record = without(row if upstream else failed(row, STAGE, error), SCORE_FIELDS)
        yield Row(record, row.origin) if isinstance(row, Row) else record
    if references:
        # One shard answers for its own movies only.
        movies = {movie for movie, _ in seen} if shard else None
        yield from (record | shard for record in references.unanswered(seen, movies))
