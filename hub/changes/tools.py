"""All that a model may do to a tree: read a file, and replace one exact piece of it."""

import hashlib
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from engine_sdk import artifact_sha256
from hub.changes.contract import ChangeContract
from hub.changes.paths import covered, link_along, parts_of
from hub.errors import Cause, Refusal

MAX_FILE_BYTES = 2**20
WINDOW = 20
MAX_REPEATS = 5
_BOM = "\ufeff"


@dataclass(frozen=True)
class Content:
    text: str
    """With no BOM, and with plain newlines if every line of the file ends in CRLF."""
    revision: str
    """The SHA-256 of the file's bytes."""


def read(top: Path, contract: ChangeContract, path: str) -> Content:
    stored = _load(_locate(top, path, contract.visible_paths, "readable_paths and writable_paths"), path)
    return Content(_as_shown(stored.removeprefix(_BOM), _newline(stored)), _revision(stored))


def replace(top: Path, contract: ChangeContract, path: str, revision: str, old: str, new: str) -> str:
    """Replace a piece of text in a file, and return its new revision. A refusal leaves the file as it was."""
    file = _locate(top, path, contract.writable_paths, "writable_paths")
    stored = _load(file, path)
    if _revision(stored) != revision:
        raise Refusal(Cause.CONFLICT, f"{path} was not read as it is now; read it first")
    newline = _newline(stored)
    mark = _BOM if stored.startswith(_BOM) else ""
    text, old, new = (_as_shown(text, newline) for text in (stored.removeprefix(_BOM), old, new))
    first = text.find(old)
    if first < 0:
        raise Refusal(Cause.BAD_ANCHOR, f"the old text is not in {path}; copy it exactly")
    if text.find(old, first + 1) >= 0:  # unlike counting, this sees two that overlap
        raise Refusal(Cause.BAD_ANCHOR, f"the old text is in {path} more than once; take in more of what is around it")
    if old == new:
        raise Refusal(Cause.NO_CHANGE, "the new text is the same as the old")
    changed = mark + text.replace(old, new, 1).replace("\n", newline)
    _store(file, path, changed)
    return _revision(changed)


@dataclass
class LoopBreaker:
    admitted: list[str] = field(default_factory=list)
    """The hashes of the last calls."""

    def admit(self, call: object) -> None:
        """A call that is refused does not count, so repeating it cannot push the others out of the window."""
        key = artifact_sha256(call)
        if self.admitted.count(key) >= MAX_REPEATS:
            raise Refusal(Cause.LOOP, f"this very call was made {MAX_REPEATS} times already; do something else")
        self.admitted = [*self.admitted, key][-WINDOW:]


def _locate(top: Path, path: str, patterns: tuple[str, ...], grant: str) -> Path:
    try:
        parts = parts_of(path)
    except ValueError as error:
        raise Refusal(Cause.NOT_PERMITTED, str(error)) from None
    if not covered(patterns, parts):
        raise Refusal(Cause.NOT_PERMITTED, f"{path} is outside {grant}")
    if link := link_along(top, parts):
        raise Refusal(Cause.NOT_PERMITTED, f"{link} is a symbolic link")
    return top.joinpath(*parts)


def _load(file: Path, path: str) -> str:
    try:
        if not file.is_file():
            raise Refusal(Cause.UNKNOWN_NAME, f"there is no file {path}")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise Refusal(Cause.INVALID_VALUE, f"{path} is larger than {MAX_FILE_BYTES // 2**20} MiB")
        return file.read_bytes().decode()
    except UnicodeDecodeError:
        raise Refusal(Cause.INVALID_VALUE, f"{path} is not UTF-8 text") from None
    except OSError as error:
        raise Refusal(Cause.INVALID_VALUE, f"{path}: {error.strerror}") from None


def _store(file: Path, path: str, text: str) -> None:
    """Write the file by renaming, so that it is never half written and a hard link to it is not written through."""
    if len(data := text.encode()) > MAX_FILE_BYTES:
        raise Refusal(Cause.INVALID_VALUE, f"{path} would be larger than {MAX_FILE_BYTES // 2**20} MiB")
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".") as folder:
            (fresh := Path(folder, file.name)).write_bytes(data)
            shutil.copymode(file, fresh)
            fresh.replace(file)
    except OSError as error:
        raise Refusal(Cause.INVALID_VALUE, f"{path} cannot be written: {error.strerror}") from None


def _revision(stored: str) -> str:
    return hashlib.sha256(stored.encode()).hexdigest()


def _newline(stored: str) -> str:
    return "\r\n" if stored.count("\r\n") == stored.count("\n") > 0 else "\n"


def _as_shown(text: str, newline: str) -> str:
    return text.replace(newline, "\n")
