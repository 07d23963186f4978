"""The store: artefacts named by their inputs and put in place by rename.

That one rule gives resume, sharing between commands and safety between processes, with no locks.
"""

import hashlib
import io
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import orjson

from navqa.errors import NavqaError

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")

FORMAT_VERSION = 1


def key_of(*inputs: Any) -> str:
    encoded = orjson.dumps(inputs, default=str, option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(encoded).hexdigest()[:32]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A path to write, which takes the place of `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)


def write_array(path: Path, array: "np.ndarray") -> None:
    import numpy as np

    content = io.BytesIO()
    np.save(content, array)
    write_atomically(path, content.getvalue())


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser()
        self._marker = self.root / "format.json"

    @cached_property
    def _checked_root(self) -> Path:
        if self._marker.exists():
            version = _read_json(self._marker)["version"]
            if version != FORMAT_VERSION:
                raise NavqaError(
                    f"{self.root} is a store of format {version}, and this navqa reads "
                    f"format {FORMAT_VERSION}; upgrade navqa or choose another --store"
                )
        return self.root

    def folder(self, kind: str) -> Path:
        return self._checked_root / kind

    def path(self, kind: str, key: str, suffix: str = ".json") -> Path:
        return self.folder(kind) / key[:2] / f"{key}{suffix}"

    def get(self, kind: str, key: str) -> Any:
        """The artefact, or None when it has not been made."""
        path = self.path(kind, key)
        return _read_json(path) if path.exists() else None

    def put(self, kind: str, key: str, value: Any) -> None:
        self.write(self.path(kind, key), value)

    def write(self, path: Path, value: Any) -> None:
        if not self._marker.exists():
            write_atomically(self._marker, orjson.dumps({"version": FORMAT_VERSION}))
        write_atomically(path, orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY))

    def read_all(self, folder: Path, pattern: str = "*.json") -> list[Any]:
        found = []
        for path in sorted(folder.glob(pattern)):
            with suppress(FileNotFoundError):  # another process may have just removed it
                found.append(_read_json(path))
        return found

    def cached(self, kind: str, key: str, make: Callable[[], T]) -> T:
        value = self.get(kind, key)
        if value is None:
            self.put(kind, key, value := make())
        return value

    def has_array(self, kind: str, key: str) -> bool:
        return self.path(kind, key, ".npy").exists()

    def get_array(self, kind: str, key: str) -> "np.ndarray":
        import numpy as np

        path = self.path(kind, key, ".npy")
        try:
            return np.load(path)
        except (ValueError, EOFError):
            raise _damaged(path) from None

    def put_array(self, kind: str, key: str, array: "np.ndarray") -> None:
        write_array(self.path(kind, key, ".npy"), array)

    def fingerprint(self, file: Path) -> str:
        """A hash of the whole file, which is read again only after the file was touched."""
        stat = file.stat()

        def read() -> str:
            with file.open("rb") as content:
                return hashlib.file_digest(content, "sha256").hexdigest()[:32]

        state = key_of(file.resolve(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        return self.cached("fingerprints", state, read)


def _read_json(path: Path) -> Any:
    try:
        return orjson.loads(path.read_bytes())
    except orjson.JSONDecodeError:
        raise _damaged(path) from None


def _damaged(path: Path) -> NavqaError:
    return NavqaError(f"{path} is damaged; delete it and run the command that made it again")
