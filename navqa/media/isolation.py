"""Running FFmpeg's work in a child process, so that a decoder that hangs can be ended and one that crashes is survived.

multiprocessing would run the caller's script again in the child, or fork a process that has threads.
"""

import contextlib
import inspect
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

from navqa.errors import RecordError
from navqa.tasks import ahead

T = TypeVar("T")

STUCK_AFTER_SECONDS = 300
# Reading a whole film from a network disk can be slow without being stuck.
SLOWEST_BYTES_A_SECOND = 5e6
ITEMS_AHEAD = 32
_SERVE = "import sys; sys.path[:] = sys.argv[1:]; from navqa.media.isolation import serve; serve()"

_idle: queue.SimpleQueue["_Child"] = queue.SimpleQueue()


def streamed(work: Callable[..., Iterator[T]], film: Path, *arguments: Any) -> Iterator[T]:
    """What `work(film, *arguments)` yields, made a little ahead."""
    return _results(work, film, arguments, STUCK_AFTER_SECONDS)


def computed(work: Callable[..., T], film: Path, *arguments: Any) -> T:
    """What `work(film, *arguments)` returns, which may take a pass over the whole file."""
    [result] = _results(work, film, arguments, STUCK_AFTER_SECONDS + film.stat().st_size / SLOWEST_BYTES_A_SECOND)
    return result


def _results(work: Callable[..., Any], film: Path, arguments: tuple, patience: float) -> Iterator[Any]:
    child = _free_child()
    try:
        yield from ahead(child.results(work, (film, *arguments)), ITEMS_AHEAD, patience)
    except TimeoutError:
        raise RecordError(f"{film}: the decoder gave nothing for {patience:.0f} s, and was ended") from None
    except (EOFError, pickle.UnpicklingError):
        raise RecordError(f"{film}: the decoder crashed") from None
    finally:
        if child.busy:
            child.process.kill()
            # One that waits on a dead disk cannot be waited for.
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.process.wait(1)
        else:
            _idle.put(child)


def _free_child() -> "_Child":
    with contextlib.suppress(queue.Empty):
        while (child := _idle.get_nowait()).process.poll() is not None:
            pass
        return child
    return _Child()


class _Child:
    def __init__(self) -> None:
        self.busy = True
        # In a session of its own, so that Ctrl-C reaches only the parent.
        self.process: Any = subprocess.Popen(
            [sys.executable, "-c", _SERVE, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )

    def results(self, work: Callable[..., Any], arguments: tuple) -> Iterator[Any]:
        self.busy = True
        _send((Path.cwd(), work, arguments), self.process.stdin)
        while isinstance(message := pickle.load(self.process.stdout), list):
            yield message[0]
        self.busy = False
        if message:
            raise message


def _send(message: Any, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def serve() -> None:
    """The child. Each result goes back in a list, and after the last comes None or the error."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def do(folder: Path, work: Callable[..., Any], arguments: tuple) -> None:
        fault = None
        try:
            os.chdir(folder)
            made = work(*arguments)
            for item in made if inspect.isgenerator(made) else [made]:
                _send([item], replies)
        except Exception as error:
            fault = error
        with contextlib.suppress(BrokenPipeError):
            _send(fault, replies)

    # This thread only listens, so the child ends with its parent even while a decoder is stuck.
    with contextlib.suppress(EOFError):
        while True:
            threading.Thread(target=do, args=pickle.load(sys.stdin.buffer), daemon=True).start()
    os._exit(0)
