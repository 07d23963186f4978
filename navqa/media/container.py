"""Opening a video file, and learning from its packets how long it really is."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av

from navqa.errors import RecordError
from navqa.media.limits import check_duration, check_frame_size
from navqa.spans import clock

# Time that may be missing before a film counts as damaged.
SLACK_SECONDS = 2.0
UNREAD_BYTES = 4096
# Playlists make FFmpeg open other files, and pictures are not films.
_NOT_FILMS = {"concat", "hls", "dash", "image2", "tty"}
_BROADCAST_FORMATS = {"mpegts", "mpeg"}


@dataclass(frozen=True)
class Timeline:
    # The first frame's timestamp, from which every other time is counted.
    origin: float
    duration: float


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with av.open(f"file:{path}", options={"protocol_whitelist": "file"}) as container:
            if container.format.name in _NOT_FILMS or container.format.name.endswith("_pipe"):
                raise RecordError(f"{path}: not a video file")
            yield container
    except av.FFmpegError as error:
        raise RecordError(f"{path}: not a readable video ({error.strerror})") from None


def picture_stream(container: Any, path: Path) -> Any:
    cover_art = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & cover_art]
    if not streams:
        raise RecordError(f"{path}: has {'only audio, and ' if container.streams.audio else ''}no video")
    best = container.streams.best("video")
    stream = best if best in streams else streams[0]
    if stream.codec_context is None:
        raise RecordError(f"{path}: its video codec is not supported")
    check_frame_size(stream.codec_context.width, stream.codec_context.height, path)
    return stream


def timed_packets(container: Any, stream: Any, *others: Any) -> Iterator[tuple[Any, float, float]]:
    """Each packet with its start and end. AVI times only the order of decoding, and a raw stream nothing."""
    frame_seconds = 1 / float(stream.guessed_rate or stream.average_rate or 25)
    reached = 0.0
    for packet in container.demux(stream, *others):
        if packet.size:
            stamp = packet.dts if packet.pts is None or container.format.name == "avi" else packet.pts
            start = reached if stamp is None else float(stamp * packet.time_base)
            end = start + (float(packet.duration * packet.time_base) if packet.duration else frame_seconds)
            reached = end if packet.stream is stream else reached
            yield packet, start, end


def damaged(path: Path, second: float, detail: str = "") -> RecordError:
    return RecordError(f"{path}: damaged; the picture ends at {clock(second)}{detail}")


def measure(path: Path) -> Timeline:
    """Reads every packet and decodes none: headers are often wrong, and a cut-off file still claims its length."""
    with opened(path) as container:
        stream = picture_stream(container, path)
        origin, picture_end, any_end = float("inf"), float("-inf"), float("-inf")
        next_byte, skipped_bytes, cut_short = 0, False, False
        for packet, start, end in timed_packets(
            container, stream, *(one for one in container.streams if one is not stream)
        ):
            skipped_bytes |= (packet.pos or 0) - next_byte > UNREAD_BYTES
            next_byte, cut_short, any_end = (
                (packet.pos or 0) + packet.size,
                packet.is_corrupt,
                max(any_end, end),
            )
            if packet.stream is not stream or packet.is_discard:
                continue
            if origin < picture_end < start - SLACK_SECONDS and skipped_bytes:
                raise damaged(path, picture_end - origin, f" and comes back at {clock(start - origin)}")
            if start < picture_end - 10 * SLACK_SECONDS and container.format.name in _BROADCAST_FORMATS:
                raise RecordError(
                    f"{path}: its clock restarts at {clock(picture_end - origin)}; remux it to MP4 or MKV"
                )
            origin, picture_end, skipped_bytes = min(origin, start), max(picture_end, end), False
            check_duration(picture_end - origin, path)
        if picture_end <= origin:
            raise RecordError(f"{path}: has no frames")
        if container.format.name not in _BROADCAST_FORMATS:
            claimed = (container.duration or 0) / av.time_base
            first = min(origin, (container.start_time or 0) / av.time_base, 0)
            # In AVI the length is only a frame count, which is often wrong in a whole file.
            if cut_short or (claimed > any_end - first + SLACK_SECONDS and container.format.name != "avi"):
                raise damaged(
                    path,
                    picture_end - origin,
                    f" of {clock(claimed)}" if claimed > picture_end - origin + 1 else "",
                )
        return Timeline(origin, round(picture_end - origin, 3))
