"""What the report's page is given: films, questions and figures, as plain data."""

import base64
import io
import math
import os
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from urllib.parse import quote

from navqa.dataset.statistics import DISTRIBUTIONS, stats
from navqa.errors import NavqaError, RecordError
from navqa.evaluation.layout import cautions, found_lines
from navqa.evaluation.scorecards import scorecard
from navqa.media.video import Video
from navqa.memory.library import Library
from navqa.memory.memory import Memory
from navqa.messages import say, track
from navqa.records import Record, as_question, cited_moments, spans_of, tidy
from navqa.spans import CLIP_SECONDS, Span
from navqa.stages import cause_of, failed_stage, insisting_on
from navqa.storage import key_of
from navqa.workspace import Workspace

THUMBNAIL_SIDE = 108
THUMBNAIL_QUALITY = 55
# Over all the films, while each clip can still have one.
THUMBNAILS = 900
STEPS = (4, 8, 16, CLIP_SECONDS)
_SHOWN_FIELDS = (
    "id",
    "movie",
    "question",
    "answer",
    "prediction",
    "supported",
    "reasoning_type",
    "distance",
    "scores",
    "reasons",
)


def page_content(records: Iterable[Record], workspace: Workspace, folder: Path | None) -> Record:
    """`folder` is where the page will lie, from which it finds the films."""
    rows = [_checked(record) for record in records]
    if not rows:
        raise NavqaError("there are no records to report on")
    library = Library(workspace)
    places: dict[tuple[str, str | None], int] = {}
    for row in rows:
        places.setdefault((row["movie"], row.get("memory")), len(places))
    memories = {place: _memory_of(place, library) for place in places}
    seconds = sum(memory.duration for memory in memories.values() if memory and memory.has_frames)
    step = next((step for step in STEPS if seconds / step <= THUMBNAILS), CLIP_SECONDS)

    asked = [row for row in rows if "question" in row]
    questions: list[Record] = [_question(row) | {"film": places[row["movie"], row.get("memory")]} for row in asked]
    films = []
    for (movie, _), memory in track(list(memories.items()), "drawing films"):
        reach = max(
            (span[1] for one in questions if one["movie"] == movie for span in one["evidence"] + one["cited"]),
            default=1,
        )
        film: Record = {
            "movie": movie,
            "duration": reach,
            "slots": [],
            "titles": [],
            "descriptions": [],
            "dialogue": [],
        }
        films.append(
            film | (_film(memory) | _pictures(movie, memory, library, step, folder, workspace) if memory else {})
        )

    sound = [row for row in asked if not failed_stage(row)]
    figures, card = stats(sound) if sound else {}, scorecard(asked)
    return {
        "films": films,
        "questions": questions,
        "card": card if card["scored"] else None,
        "notes": found_lines(card) + cautions(card),
        "distributions": {title: figures[name] for name, title in DISTRIBUTIONS.items() if figures},
    }


def _checked(record: Record) -> Record:
    with insisting_on(record, "a record"):
        return tidy(record) if record.get("type") == "memory" and record.get("movie") else as_question(record)


def _memory_of(place: tuple[str, str | None], library: Library) -> Memory | None:
    try:
        return library.memory({"movie": place[0], "memory": place[1]})
    except RecordError as error:
        say(f"no timeline for {place[0]}: {error}")
        return None


def _triples(spans: list[Span]) -> list[list]:
    return [[span.start, span.end, span.text] for span in spans]


def _question(record: Record) -> Record:
    scores = [score for score in (record.get("scores") or {}).values() if score is not None]
    return {name: record.get(name) for name in _SHOWN_FIELDS} | {
        "score": fmean(scores) if scores else None,
        "error": cause_of(record) if failed_stage(record) else None,
        "retrieved": _triples(spans_of(record, "retrieved")),
        "cited": _triples(cited_moments(record)),
        "evidence": _triples(spans_of(record, "evidence")),
    }


def _film(memory: Memory) -> Record:
    texts = {"descriptions": _triples(memory.script.descriptions), "dialogue": _triples(memory.script.dialogue)}
    return {"duration": memory.duration, "slots": memory.slots, "titles": memory.titles, **texts}


def _pictures(
    movie: str, memory: Memory, library: Library, step: int, folder: Path | None, workspace: Workspace
) -> Record:
    if not memory.has_frames:
        return {}
    try:
        video = library.video(movie, memory)
        thumbnails = workspace.store.cached(
            "thumbnails", key_of(video.fingerprint, step), lambda: _thumbnails(video, step)
        )
    except RecordError as error:
        say(f"no pictures for {movie}: {error}")
        return {}
    # A relative address keeps working when both are moved, and tells a reader less about this machine.
    address = quote(Path(os.path.relpath(video.path, folder.resolve())).as_posix()) if folder else video.path.as_uri()
    return {"step": step, "thumbnails": thumbnails, "video": address if video.path.is_file() else None}


def _thumbnails(video: Video, step: int) -> list[str]:
    times = [(at + min(at + step, video.duration)) / 2 for at in range(0, math.ceil(video.duration), step)]
    encoded = []
    for frame in video.frames(times, THUMBNAIL_SIDE):
        frame.save(jpeg := io.BytesIO(), "JPEG", quality=THUMBNAIL_QUALITY, optimize=True)
        encoded.append(base64.b64encode(jpeg.getvalue()).decode())
    return encoded
