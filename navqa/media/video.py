"""A film's picture: one video file, or LSMDC's folder of short clips."""

import bisect
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from navqa.media.isolation import computed, streamed
from navqa.media.sources import lsmdc_clips
from navqa.messages import track
from navqa.models.hardware import allotted_cpus
from navqa.models.requests import Picture
from navqa.spans import Span
from navqa.storage import Store, key_of

if TYPE_CHECKING:
    from PIL.Image import Image

# The short side of frames for the encoder and for a describer that looks at one, and for a model shown many.
DETAILED = 512
SMALL = 288

# Hundreds of requests may want their pictures at once, and each decoder is a process.
_decoders = threading.Semaphore(allotted_cpus())


class Video:
    def __init__(self, path: Path, store: Store) -> None:
        self.path = path
        self._store = store
        self._parts = lsmdc_clips(path) if path.is_dir() else [(0.0, path)]

    @cached_property
    def fingerprint(self) -> str:
        if self.path.is_dir():
            return key_of([(start, self._store.fingerprint(file)) for start, file in self._parts])
        return self._store.fingerprint(self.path)

    @cached_property
    def duration(self) -> float:
        start, file = self._parts[-1]
        return round(start + self.timeline(file)["duration"], 3)

    def timeline(self, file: Path) -> dict[str, Any]:
        def read() -> dict[str, Any]:
            from navqa.media.container import measure

            return asdict(computed(measure, file))

        return self._store.cached("timelines", self._store.fingerprint(file), read)

    def frames(self, times: Sequence[float], short_side: int = DETAILED) -> Iterator["Image"]:
        """The frame on screen at each of the times, which are in order."""
        from PIL import Image

        from navqa.media.container import Timeline
        from navqa.media.decoding import decode_frames

        starts = [start for start, _ in self._parts]
        for part, group in groupby(times, lambda time: max(0, bisect.bisect_right(starts, time) - 1)):
            start, file = self._parts[part]
            timeline, within = Timeline(**self.timeline(file)), [time - start for time in group]
            shown = [time for time in within if file == self.path or 0 <= time < timeline.duration]
            frames = streamed(decode_frames, file, timeline, shown, short_side)
            for time in within:
                # Between two of a folder's clips there is nothing to see.
                covered = shown and shown[0] <= time <= shown[-1]
                yield next(frames) if covered else Image.new("RGB", (short_side * 16 // 9, short_side))
            # Read to its end, the decoder is free for the next job.
            next(frames, None)

    def pictures(self, times: Sequence[float], short_side: int = SMALL) -> list[Picture]:
        """Frames for a chat model, all decoded when the first is looked at."""
        decoded: dict[float, Image] = {}
        decoding = threading.Lock()

        def picture(time: float) -> Picture:
            def load() -> "Image":
                with decoding, _decoders:
                    if not decoded:
                        decoded.update(zip(sorted(times), self.frames(sorted(times), short_side), strict=True))
                return decoded[time]

            return Picture(self.picture_name(time, short_side), load)

        return [picture(time) for time in times]

    def shots(self, title: str) -> list[Span]:
        """A folder's clips are shots already."""
        if self.path.is_dir():
            return [Span(start, start + self.timeline(file)["duration"]) for start, file in self._parts]

        def scan() -> list[float]:
            from navqa.media.container import Timeline
            from navqa.media.shots import scan_for_cuts

            seconds = streamed(scan_for_cuts, self.path, Timeline(**self.timeline(self.path)))
            return [cut for cuts in track(seconds, title, math.ceil(self.duration)) for cut in cuts]

        edges = [0.0, *self._store.cached("cuts", self.fingerprint, scan), self.duration]
        return [Span(start, end) for start, end in pairwise(edges)]

    def picture_name(self, time: float, short_side: int) -> str:
        return f"{self.fingerprint} {time:.3f} {short_side}"
