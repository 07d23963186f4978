"""Messages and progress, all on stderr."""

import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from navqa.spans import clock

if TYPE_CHECKING:
    from rich.progress import Progress

T = TypeVar("T")

LOG_EVERY_SECONDS = 30
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return _CONTROLS.sub("", text)


def say(message: str) -> None:
    print("navqa:", " ".join(printable(message).split()), file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress(title: str, total: int | None) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each step: a bar on a terminal, periodic lines in a log."""
    if not sys.stderr.isatty():
        with _log_lines(title, total) as step:
            yield step
        return
    bars = _bars()
    bar = bars.add_task(printable(title), total=total)
    bars.start()
    try:
        yield lambda: bars.advance(bar)
    finally:
        bars.remove_task(bar)
        if not bars.tasks:
            bars.stop()


def track(items: Iterable[T], title: str, total: int | None = None) -> Iterator[T]:
    with progress(title, len(items) if isinstance(items, Sized) else total) as step:
        for item in items:
            step()
            yield item


@contextmanager
def bars_hidden(needed: bool) -> Iterator[None]:
    """Lets stdout write to a terminal that also shows bars."""
    showing = needed and sys.stderr.isatty() and bool(_bars().tasks)
    if showing:
        _bars().stop()
    yield
    if showing:
        _bars().start()


@cache
def _bars() -> "Progress":
    from rich import progress as bar
    from rich.console import Console

    return bar.Progress(
        bar.TextColumn("{task.description}", markup=False),
        bar.BarColumn(),
        bar.MofNCompleteColumn(),
        bar.TimeElapsedColumn(),
        bar.TimeRemainingColumn(),
        console=Console(file=sys.stderr),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        speed_estimate_period=600,
    )


@contextmanager
def _log_lines(title: str, total: int | None) -> Iterator[Callable[[], None]]:
    """Lines come on a timer, so that a log shows life during a long batch too."""
    began = stepped = time.monotonic()
    done = 0
    ended = threading.Event()

    def step() -> None:
        nonlocal done, stepped
        done, stepped = done + 1, time.monotonic()

    def log() -> None:
        while not ended.wait(LOG_EVERY_SECONDS):
            left = f", about {clock((stepped - began) / done * max(0, total - done))} left" if done and total else ""
            say(f"{title}: {done}{f' of {total}' if total else ' done'}{left}")

    threading.Thread(target=log, daemon=True).start()
    try:
        yield step
    finally:
        ended.set()
