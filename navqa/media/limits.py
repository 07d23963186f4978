"""Limits on films, set well above what users bring."""

from navqa.errors import RecordError

MAX_HOURS = 48
MAX_FRAME_SIDE = 16_384


def check_duration(seconds: float, source: object) -> None:
    if seconds > MAX_HOURS * 3600:
        raise RecordError(f"{source}: runs for {seconds / 3600:,.0f} hours, past the limit of {MAX_HOURS}")


def check_frame_size(width: int, height: int, source: object) -> None:
    if max(width, height) > MAX_FRAME_SIDE:
        raise RecordError(f"{source}: frames of {width}x{height} are past the limit of {MAX_FRAME_SIDE} a side")
