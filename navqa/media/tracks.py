"""A video file's other tracks: its own subtitles and its sound."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from navqa.media.container import opened
from navqa.media.timed_text import plain
from navqa.spans import Span

SAMPLE_RATE = 16_000
_TEXT_CODECS = {"srt", "subrip", "ass", "ssa", "mov_text", "webvtt", "text"}


def embedded_subtitles(path: Path, origin: float) -> list[Span]:
    """The fullest English text track, or else the fullest of any language. Picture subtitles are passed over."""
    with opened(path) as container:
        streams = [one for one in container.streams.subtitles if one.codec_context and one.name in _TEXT_CODECS]
        tracks: dict[int, list[Span]] = {stream.index: [] for stream in streams}
        for packet in container.demux(*streams) if streams else ():
            if packet.size and packet.pts is not None and (text := _subtitle_text(packet)):
                start = max(0.0, round(float(packet.pts * packet.time_base) - origin, 3))
                length = float((packet.duration or 0) * packet.time_base)
                tracks[packet.stream.index].append(Span(start, round(start + length, 3), text))
        english = [stream for stream in streams if stream.language in ("en", "eng") and tracks[stream.index]]
        return max((sorted(tracks[stream.index]) for stream in english or streams), key=len, default=[])


def _subtitle_text(packet: Any) -> str:
    try:
        return plain(" ".join(line.dialogue.decode(errors="replace") for line in packet.decode()))
    except av.FFmpegError:
        return ""


def has_sound(path: Path) -> bool:
    with opened(path) as container:
        return any(stream.codec_context for stream in container.streams.audio)


def sound(path: Path, origin: float) -> Iterator[np.ndarray]:
    """Mono samples from the first frame on, with silence wherever the track has a gap."""
    with opened(path) as container:
        stream = container.streams.best("audio")
        resampler: Any = None
        layout, given = None, 0
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                continue
            for frame in frames:
                if layout != (layout := (frame.layout.name, frame.format.name, frame.rate)):
                    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
                late = 0 if frame.time is None else round((frame.time - origin) * SAMPLE_RATE) - given
                if late < -SAMPLE_RATE // 4:
                    continue
                for _ in range(late // (SAMPLE_RATE // 4)):
                    given += SAMPLE_RATE // 4
                    yield np.zeros(SAMPLE_RATE // 4, np.float32)
                for resampled in resampler.resample(frame):
                    given += resampled.samples
                    yield resampled.to_ndarray()[0]
