"""Subtitles and descriptions: SRT, WebVTT and ASS."""

import html
import re
from pathlib import Path

from navqa.errors import RecordError
from navqa.media.limits import check_duration
from navqa.spans import Span
from navqa.text import one_line, read_text

MAX_BYTES = 64 * 1024**2

_TIME = r"(?:(\d+):)?(\d{1,2}):(\d{1,3})(?:[.,:](\d{1,6}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*[-\u2013\u2014]+\s*>\s*{_TIME}(?:\s.*)?")
_TIMING_LIKE = re.compile(r"\s*-?\d[\d:.,]*:.*-->|.*-->\s*\d+:")
_ASS_COLUMNS = "layer,start,end,style,name,marginl,marginr,marginv,effect,text"
_VOICE = re.compile(r"<v(?:\.[^ >]*)? ([^<>]+)>")
_MARKUP = re.compile(r"</?(?:[biusvc]|font|ruby|rt|lang|span|br)\b[^<>]*>|<\d[\d:.]*>|\{\\[^{}]*\}", re.IGNORECASE)


def read_cues(path: Path) -> list[Span]:
    """The file's cues in time order, as plain text."""
    text = read_text(path, MAX_BYTES)
    is_ass = re.search(r"^\[events\]", text, re.IGNORECASE | re.MULTILINE)
    cues = sorted({cue for cue in (_ass_cues if is_ass else _arrow_cues)(text, path) if cue.text})
    if not cues:
        raise RecordError(f"{path}: no timed text in it" if text.strip() else f"{path}: the file is empty")
    check_duration(max(cue.end for cue in cues), path)
    return cues


def plain(text: str) -> str:
    return one_line(html.unescape(_MARKUP.sub("", _VOICE.sub(r"\1: ", text))))


def _ass_cues(text: str, path: Path) -> list[Span]:
    """pysubs2 ignores the Format line, and silently loses the text of a file with other columns."""
    columns, cues = _ASS_COLUMNS.split(","), []
    for number, line in enumerate(text.splitlines(), start=1):
        kind, _, rest = (part.strip() for part in line.partition(":"))
        if kind.lower() == "format" and rest.lower().endswith("text"):
            columns = rest.lower().replace(" ", "").split(",")
        elif kind.lower() == "dialogue":
            cells = dict(zip(columns, rest.split(",", len(columns) - 1), strict=False))
            start, end = (re.fullmatch(_TIME, cells.get(edge, "").strip()) for edge in ("start", "end"))
            if not (start and end and "text" in cells):
                raise RecordError(f"{path} line {number}: not a Dialogue line of {', '.join(columns)}")
            is_drawing = re.search(r"\{[^}]*\\p[1-9]", cells["text"])
            said = "" if is_drawing else re.sub(r"\\[Nnh]", " ", re.sub(r"\{[^{}]*}", "", cells["text"]))
            cues.append(
                _cue(_seconds(*start.groups()), _seconds(*end.groups()), one_line(said), f"{path} line {number}")
            )
    return cues


def _cue(start: float, end: float, text: str, origin: str) -> Span:
    if end < start:
        raise RecordError(f"{origin}: the cue ends before it starts")
    return Span(start, end, text)


def _arrow_cues(text: str, path: Path) -> list[Span]:
    """SRT and WebVTT. pysubs2 would fold a cue with a damaged time into the one before, and names no line."""
    cues: list[tuple[Span, list[str]]] = []
    for number, line in enumerate(text.splitlines(), start=1):
        if timing := _TIMING.fullmatch(line):
            if cues:
                _drop_identifier(cues[-1][1])
            times = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])
            cues.append((_cue(*times, "", f"{path} line {number}"), []))
        elif _TIMING_LIKE.match(line):
            raise RecordError(f"{path} line {number}: {line.strip()[:60]!r} is not a pair of times")
        elif cues:
            cues[-1][1].append(line.strip())
    return [Span(cue.start, cue.end, _cue_text(lines)) for cue, lines in cues]


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return round(int(hours or 0) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction or 0}"), 3)


def _drop_identifier(lines: list[str]) -> None:
    """The line above a timing line is the next cue's number or name, when it stands apart."""
    if len(lines) > 1 and lines[-1] and (lines[-1].isdecimal() or not lines[-2]):
        lines.pop()
        return
    filled = [position for position, line in enumerate(lines) if line]
    if len(filled) > 1 and lines[filled[-1]].isdecimal() and not lines[filled[-1] - 1]:
        del lines[filled[-1]]


def _cue_text(lines: list[str]) -> str:
    blocks = "\n".join(lines).split("\n\n")
    return plain(" ".join(block for block in blocks if not re.match(r"\n*(NOTE|STYLE|REGION)\b", block)))
