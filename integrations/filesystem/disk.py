"""All that touches the disk. Every call blocks, and one runs at a time.

Below a declared folder nothing is opened by its path. Each part is opened from the one above it, refusing links,
so that a link which turns up between a look and a step leads nowhere either.
"""

import contextlib
import errno
import hashlib
import os
import stat
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from integrations.filesystem.survey import (
    DRAFT,
    MAX_DEPTH,
    MAX_PATH,
    SOURCE,
    Action,
    PathChange,
    PathEntry,
    PathKind,
    Survey,
)

MAX_ENTRIES = 10_000
_SMALL = 64_000  # no content that a goal can give is longer
_CHUNK = 2**20
_COARSEST_STAMP = 2.0  # FAT's. A file may change again unnoticed for this long.
_FOLDER = os.O_RDONLY | os.O_DIRECTORY


class FolderUnavailable(Exception):
    """The folder as a whole cannot be used, for this reason."""


class WorkCancelled(Exception):
    pass


class _Stamp(NamedTuple):
    size: int
    inode: int
    modified: int
    changed: int


def _stamp(found: os.stat_result) -> _Stamp:
    return _Stamp(found.st_size, found.st_ino, found.st_mtime_ns, found.st_ctime_ns)


class FolderPaths(NamedTuple):
    """Where the folder and its sources are, from the settings."""

    folder: Path
    sources: Mapping[str, Path]
    not_on: Path | None = None
    """While the folder is on the same file system as this, its own drive is not mounted."""
    make: bool = False
    """The folder may be made if it is missing."""


class Disk:
    """Surveys the folder and its sources, and takes single steps in it."""

    def __init__(self, places: FolderPaths) -> None:
        self._folder, self._sources, self._not_on, self._make = places
        self._hashes: dict[str, tuple[_Stamp, str]] = {}

    def survey(self, cancelled: threading.Event) -> Survey:
        found: dict[str, tuple[PathKind, os.stat_result]] = {}
        hashes = self._hashes
        self._hashes = {}
        try:
            with self._root() as root:
                _walk(root, "", found)
                space = os.statvfs(root)
        except OSError as error:
            raise FolderUnavailable(f"{self._folder} cannot be read: {error.strerror}") from None
        for name, source in self._sources.items():
            with contextlib.suppress(OSError):
                _descend(None, source, name, found)
        # A large file is read only if another has its name and size, and so could be its copy.
        alike = Counter((path.rpartition("/")[2], stat_result.st_size) for path, (_, stat_result) in found.items())
        entries = {}
        for path, (kind, stat_result) in found.items():
            size = stat_result.st_size if kind is PathKind.FILE else 0
            sha256 = ""
            if kind is PathKind.FILE and (size <= _SMALL or alike[path.rpartition("/")[2], size] > 1):
                try:
                    sha256 = self._hash(path, stat_result, hashes.get(path), cancelled)
                except FileNotFoundError:
                    continue
                except OSError:
                    kind = PathKind.UNREADABLE
            entries[path] = PathEntry(kind, size, stat_result.st_mode, sha256)
        return Survey.of(entries, space.f_bavail * space.f_frsize)

    def take(self, step: PathChange, cancelled: threading.Event) -> None:
        with self._above(step.path) as (folder, name):
            if step.action is Action.MAKE:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            elif step.action is Action.REMOVE:
                _remove(folder, name)
            elif step.action is Action.WRITE:
                _replace(folder, name, [step.what.encode()], _mode_of(folder, name))
            else:
                self._copy(step.what, folder, name, cancelled)
            os.fsync(folder)

    def _copy(self, source: str, folder: int, name: str, cancelled: threading.Event) -> None:
        with self._reading(source) as original:
            before = os.fstat(original.fileno())
            space = os.statvfs(folder)
            if before.st_size > space.f_bavail * space.f_frsize:  # spares a full stick the writing
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

            def whole() -> Iterator[bytes]:
                yield from _chunks(original, cancelled)
                if _stamp(os.fstat(original.fileno())) != _stamp(before):
                    raise OSError(errno.EAGAIN, "The original changed meanwhile")

            _replace(folder, name, whole(), before.st_mode & 0o777)

    def _hash(self, path: str, seen: os.stat_result, known: tuple[_Stamp, str] | None, stop: threading.Event) -> str:
        settled = abs(time.time() - seen.st_ctime) > _COARSEST_STAMP
        if not known or known[0] != _stamp(seen):
            digest = hashlib.sha256()
            with self._reading(path) as file:
                for chunk in _chunks(file, stop):
                    digest.update(chunk)
            known = _stamp(seen), digest.hexdigest()
        if settled:
            self._hashes[path] = known
        return known[1]

    @contextlib.contextmanager
    def _root(self) -> Iterator[int]:
        if self._make:
            self._folder.mkdir(parents=True, exist_ok=True)
        try:
            root = os.open(self._folder, _FOLDER)
        except FileNotFoundError:
            hint = ", or its drive is not mounted" if self._not_on else ""
            raise FolderUnavailable(f"there is no folder {self._folder}{hint}") from None
        with _closing(root):
            if self._not_on and os.fstat(root).st_dev == self._not_on.stat().st_dev:
                raise FolderUnavailable(f"the drive for {self._folder} is not mounted")
            yield root

    @contextlib.contextmanager
    def _above(self, path: str) -> Iterator[tuple[int, str]]:
        """The open folder that holds it, and its name there."""
        *folders, name = path.split("/")
        with contextlib.ExitStack() as stack:
            if path.startswith(SOURCE):
                folder = stack.enter_context(_closing(os.open(self._sources[folders.pop(0)], _FOLDER)))
            else:
                folder = stack.enter_context(self._root())
            for part in folders:
                folder = stack.enter_context(_closing(os.open(part, _FOLDER | os.O_NOFOLLOW, dir_fd=folder)))
            yield folder, name

    @contextlib.contextmanager
    def _reading(self, path: str) -> Iterator[BinaryIO]:
        with self._above(path) as (folder, name):
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)  # a pipe would wait
        with _closing(descriptor):
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise OSError(errno.EINVAL, "Not a plain file")
            with os.fdopen(descriptor, "rb", closefd=False) as file:
                yield file


@contextlib.contextmanager
def _closing(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _walk(folder: int, prefix: str, found: dict[str, tuple[PathKind, os.stat_result]]) -> None:
    with os.scandir(folder) as listing:
        names = sorted(child.name for _, child in zip(range(MAX_ENTRIES + 1), listing, strict=False))
    for name in names:
        path = prefix + name
        if name == DRAFT or (not prefix and name.startswith(SOURCE)):
            continue
        if len(found) >= MAX_ENTRIES:
            raise FolderUnavailable(f"the folder and its sources hold more than {MAX_ENTRIES} files and folders")
        with contextlib.suppress(FileNotFoundError):
            seen = os.stat(name, dir_fd=folder, follow_symlinks=False)
            text = path.encode(errors="replace").decode()
            if text != path or len(path) > MAX_PATH or path.count("/") >= MAX_DEPTH:
                found[text] = PathKind.UNREADABLE, seen
            elif stat.S_ISDIR(seen.st_mode):
                _descend(folder, name, path, found)
            else:
                found[path] = PathKind.FILE if stat.S_ISREG(seen.st_mode) else PathKind.OTHER, seen


def _descend(above: int | None, name: str | Path, path: str, found: dict[str, tuple[PathKind, os.stat_result]]) -> None:
    """Survey a subfolder. With nothing `above` it, it is a source that the owner declared, and may be a link."""
    seen = os.stat(name, dir_fd=above, follow_symlinks=above is None)
    try:
        with _closing(os.open(name, _FOLDER if above is None else _FOLDER | os.O_NOFOLLOW, dir_fd=above)) as folder:
            found[path] = PathKind.FOLDER, seen
            _walk(folder, f"{path}/", found)
    except OSError:
        found[path] = PathKind.UNREADABLE, seen


def _chunks(file: BinaryIO, cancelled: threading.Event) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK):
        if cancelled.is_set():
            raise WorkCancelled
        yield chunk


def _mode_of(folder: int, name: str) -> int:
    try:
        return os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode & 0o777
    except FileNotFoundError:
        return 0o666


def _remove(folder: int, name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        if stat.S_ISDIR(os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode):
            with _closing(os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=folder)) as inside:
                _discard_draft(inside)
            os.rmdir(name, dir_fd=folder)
        else:
            os.unlink(name, dir_fd=folder)


def _discard_draft(folder: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(DRAFT, dir_fd=folder)


def _replace(folder: int, name: str, chunks: Iterable[bytes], mode: int) -> None:
    """The old file is never written to, so a hard link to it elsewhere keeps its content."""
    _discard_draft(folder)
    try:
        with os.fdopen(os.open(DRAFT, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder), "wb") as draft:
            draft.writelines(chunks)
            draft.flush()
            os.fsync(draft.fileno())
            # The next survey must read it from the drive, not from memory.
            os.posix_fadvise(draft.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        os.replace(DRAFT, name, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        _discard_draft(folder)
