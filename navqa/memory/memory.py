"""A film's narrative memory, as it is stored."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from navqa.errors import NavqaError, RecordError
from navqa.spans import CLIP_SECONDS, Span, clip_spans, clips_under
from navqa.storage import FORMAT_VERSION, Store
from navqa.text import sentences

if TYPE_CHECKING:
    import numpy as np

    from navqa.memory.index import MomentIndex

# A cue that laps over a clip's edge by less than this stays out of that clip.
EDGE_SECONDS = 1.0
CREDITS_TEXT = "Titles or credits are on screen."


@dataclass(frozen=True)
class Clip:
    span: Span
    descriptions: list[Span]
    dialogue: list[Span]

    @property
    def text(self) -> str:
        return " ".join(cue.text for cue in sorted(self.descriptions + self.dialogue, key=lambda cue: cue.start))


@dataclass(frozen=True)
class Passage:
    """A sentence of description or a line of dialogue: the unit that an answer cites."""

    span: Span
    spoken: bool
    clips: range


@dataclass(frozen=True)
class Script:
    """All the text of a film, in time."""

    duration: float
    descriptions: list[Span]
    dialogue: list[Span]

    def clips_of(self, cue: Span) -> range:
        edge = min(EDGE_SECONDS, (cue.end - cue.start) / 2)
        under = clips_under(Span(cue.start + edge, cue.end - edge))
        return range(under.start, min(under.stop, math.ceil(self.duration / CLIP_SECONDS) or 1))

    @cached_property
    def clips(self) -> list[Clip]:
        clips = [Clip(span, [], []) for span in clip_spans(self.duration)]
        for kind in ("descriptions", "dialogue"):
            for cue in getattr(self, kind):
                for number in self.clips_of(cue):
                    getattr(clips[number], kind).append(cue)
        return clips

    @cached_property
    def cues(self) -> list[Span]:
        return sorted(cue for cue in self.descriptions + self.dialogue if self.clips_of(cue))

    @cached_property
    def passages(self) -> list[Passage]:
        passages = [
            Passage(Span(cue.start, cue.end, text), spoken, self.clips_of(cue))
            for spoken, cues in ((False, self.descriptions), (True, self.dialogue))
            for cue in cues
            if self.clips_of(cue)
            for text in ([cue.text] if spoken else sentences(cue.text))
        ]
        return sorted(passages, key=lambda passage: passage.span.start)


class Memory:
    """`manifest` is the stored JSON; docs/store.md lists its fields."""

    def __init__(self, store: Store, key: str) -> None:
        self.key = key
        self.manifest: dict[str, Any] = store.get("memories", key)
        self._store = store
        if self.manifest is None:
            raise RecordError(f"no memory {key} in {store.root}; run build-memory, or name its --store")
        if self.manifest["version"] != FORMAT_VERSION:
            raise NavqaError(f"memory {key} is of format {self.manifest['version']}; upgrade navqa")
        self.duration: float = self.manifest["duration"]
        self.slots: list[int] = self.manifest["slots"]
        self.titles: list[str] = self.manifest["titles"]
        self.has_frames = self.manifest["frame_encoder"] is not None

    @cached_property
    def script(self) -> Script:
        cues = ([Span.of(cue) for cue in self.manifest[kind]] for kind in ("descriptions", "dialogue"))
        return Script(self.duration, *cues)

    @property
    def files(self) -> list[Path]:
        vectors = self.manifest["vectors"]
        arrays = {self._store.path("vectors", key, ".npy") for key in vectors.values()}
        return [
            self._store.path("memories", self.key),
            self._store.path("indexes", vectors["moments"], ".hnsw"),
            *arrays,
        ]

    def vectors(self, name: str) -> "np.ndarray":
        return self._store.get_array("vectors", self.manifest["vectors"][name])

    @cached_property
    def moment_vectors(self) -> "np.ndarray":
        """A row for each second or, in a memory with no frames, for each cue."""
        return self.vectors("moments")

    @cached_property
    def moments_of_clips(self) -> list[list[int]]:
        return moments_of_clips(self.script, self.has_frames)

    def moment_time(self, row: int, clip: int) -> float:
        return float(row) if self.has_frames else max(self.script.cues[row].start, self.script.clips[clip].span.start)

    @cached_property
    def index(self) -> "MomentIndex":
        from navqa.memory.index import MomentIndex

        return MomentIndex(self._store, self.manifest["vectors"]["moments"], self.moment_vectors)


def moments_of_clips(script: Script, has_frames: bool) -> list[list[int]]:
    """For each clip, its rows among the moment vectors."""
    if has_frames:
        return [list(sampled_seconds(clip.span)) for clip in script.clips]
    rows: list[list[int]] = [[] for _ in script.clips]
    for row, cue in enumerate(script.cues):
        for clip in script.clips_of(cue):
            rows[clip].append(row)
    return rows


def sampled_seconds(clip: Span) -> range:
    return range(int(clip.start), max(int(clip.start) + 1, math.ceil(clip.end)))
