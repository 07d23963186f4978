"""The one ordered map, which does batching, concurrency and per-item errors.

A task is a generator that does one item's work in plain steps. Where it needs a model it yields a call,
and the calls of neighbouring tasks go to that model as one batch.
"""

import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from navqa.errors import RecordError

T = TypeVar("T")
R = TypeVar("R")

# Finished results that may wait behind a slow one, for each worker.
BACKLOG = 16


@dataclass(frozen=True)
class Call:
    work: Callable[[list[Any]], Sequence[Any]]
    items: list[Any]
    costly: bool


Task = Generator[Call, list[Any], R]


@dataclass(frozen=True)
class Pace:
    """Local models want batches; remote ones want workers."""

    batch: int = 1
    workers: int = 1


def together(
    work: Callable[[list[T]], Sequence[R | RecordError]], items: Sequence[T], costly: bool = False
) -> Task[list[R]]:
    """Results of `work` on `items`. A costly call waits until the other tasks have nothing cheaper to do."""
    results = (yield Call(work, list(items), costly)) if items else []
    for result in results:
        if isinstance(result, RecordError):
            raise result
    return results


def finished(result: R) -> Task[R]:
    """A task that needs no model."""
    yield from ()
    return result


def run_tasks(tasks: Iterable[Task[R]], pace: Pace) -> Iterator[R | RecordError]:
    """Each task's result or error, in order. Batches are fixed by position."""
    for results in ordered_map(_run_batch, batched(tasks, pace.batch), pace.workers):
        yield from results


def run_all(tasks: Iterable[Task[R]], pace: Pace) -> Iterator[R]:
    """For work that is of no use with a part missing."""
    for result in run_tasks(tasks, pace):
        if isinstance(result, RecordError):
            raise result
        yield result


def run(task: Task[R]) -> R:
    return next(run_all([task], Pace()))


def _run_batch(tasks: list[Task[R]]) -> list[R | RecordError]:
    outcomes: dict[int, R | RecordError] = {}
    waiting: dict[int, Call] = {}

    def resume(position: int, results: Any) -> None:
        try:
            waiting[position] = tasks[position].send(results)
        except StopIteration as stop:
            outcomes[position] = stop.value
        except RecordError as error:
            outcomes[position] = error

    for position in range(len(tasks)):
        resume(position, None)
    while waiting:
        work = min(waiting.values(), key=lambda call: call.costly).work
        calls = {position: waiting.pop(position) for position in sorted(waiting) if waiting[position].work == work}
        results = iter(work([item for call in calls.values() for item in call.items]))
        for position, call in calls.items():
            resume(position, list(islice(results, len(call.items))))
    return [outcomes[position] for position in range(len(tasks))]


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def ordered_map(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """`map` on daemon threads, so that Ctrl-C never waits for a slow server."""
    if workers == 1:
        yield from map(work, items)
        return
    free = threading.Semaphore(workers)
    stopped = threading.Event()

    def settle(future: Future[R], item: T) -> None:
        try:
            future.set_result(work(item))
        except BaseException as error:
            stopped.set()
            future.set_exception(error)
        finally:
            free.release()

    def start_each() -> Iterator[Future[R]]:
        for item in items:
            free.acquire()
            if stopped.is_set():
                return
            future: Future[R] = Future()
            threading.Thread(target=settle, args=(future, item), daemon=True).start()
            yield future

    try:
        for future in ahead(start_each(), workers * BACKLOG):
            yield future.result()
    finally:
        stopped.set()


def ahead(items: Iterable[T], depth: int, timeout: float | None = None) -> Iterator[T]:
    """Items that a thread makes up to `depth` early. Raises TimeoutError when the next is too long coming."""
    made: queue.SimpleQueue[list[T] | BaseException] = queue.SimpleQueue()
    room = threading.Semaphore(depth)
    abandoned = threading.Event()

    def make() -> None:
        try:
            for item in items:
                made.put([item])
                room.acquire()
                if abandoned.is_set():
                    return
            made.put([])
        except BaseException as error:
            made.put(error)

    threading.Thread(target=make, daemon=True).start()
    try:
        while next_up := made.get(timeout=timeout):
            if isinstance(next_up, BaseException):
                raise next_up
            room.release()
            yield next_up[0]
    except queue.Empty:
        raise TimeoutError from None
    finally:
        abandoned.set()
        room.release()
