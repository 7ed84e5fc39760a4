"""What one look at the disk found.

A path is relative to the declared folder, with `/` between its parts. One that starts with `@name` is in a source.
"""

import hashlib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Self

from engine_sdk import ContractError, artifact_sha256

SOURCE = "@"
DRAFT = ".engine-draft"
"""A file is written under this name, and renamed once it is whole."""
MAX_DEPTH = 32
MAX_PATH = 1000


class PathKind(StrEnum):
    FILE = "a file"
    FOLDER = "a folder"
    OTHER = "a link or a special file"
    UNREADABLE = "unreadable"


class PathEntry(NamedTuple):
    kind: PathKind
    size: int = 0
    mode: int = 0
    sha256: str = ""
    """Empty for a large file that no other could be a copy of."""


class Action(StrEnum):
    MAKE = "make"
    WRITE = "write"
    COPY = "copy"
    REMOVE = "remove"


class PathChange(NamedTuple):
    """One change to one path."""

    action: Action
    path: str
    what: str = ""
    """The text to write, or the path to copy."""


@dataclass(frozen=True, eq=False)
class Survey:
    """Every file and folder that one look found, with the hashes that are needed to compare them."""

    entries: Mapping[str, PathEntry]
    """Each folder comes before what is in it."""
    free_bytes: int
    files: int
    """How many the declared folder holds."""
    digest: str
    """Of the entries."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """By path, why a step failed a short while ago."""

    @classmethod
    def of(cls, entries: Mapping[str, PathEntry], free_bytes: int) -> Self:
        files = sum(entry.kind is PathKind.FILE and not path.startswith(SOURCE) for path, entry in entries.items())
        return cls(entries, free_bytes, files, artifact_sha256(entries))

    @property
    def fingerprint(self) -> str:
        return artifact_sha256([self.digest, self.failures])[:16]

    def kind(self, path: str) -> PathKind | None:
        entry = self.entries.get(path)
        return entry.kind if entry else None

    def shows(self, step: PathChange) -> bool:
        """Whether things are as the step would leave them."""
        entry = self.entries.get(step.path)
        if step.action is Action.REMOVE or entry is None:
            return step.action is Action.REMOVE and entry is None
        if step.action is Action.MAKE:
            return entry.kind is PathKind.FOLDER
        if step.action is Action.WRITE:
            return entry.sha256 == hashlib.sha256(step.what.encode()).hexdigest()
        original = self.entries.get(step.what)
        return bool(original and original.sha256 and original.sha256 == entry.sha256)


def checked_path(typed: str, *, or_source: bool = False) -> str:
    """The path in its one spelling. Raises `ContractError` unless it names something inside the folder."""
    parts = [part for part in typed.split("/") if part not in ("", ".")]
    if len(typed) > MAX_PATH or len(parts) > MAX_DEPTH:
        raise ContractError(f"a path has at most {MAX_PATH} characters and {MAX_DEPTH} parts")
    if typed.startswith("/") or ".." in parts:
        raise ContractError(f"{typed!r} leaves the folder; give a path within it, with no .. and no / in front")
    if not parts or DRAFT in parts or "\0" in typed:
        raise ContractError(f"{typed!r} names nothing within the folder")
    if parts[0].startswith(SOURCE) and not or_source:
        raise ContractError(f"{typed!r} is in a source, and those are only read")
    return "/".join(parts)


def lineage(path: str) -> list[str]:
    """`a`, `a/b` and `a/b/c`."""
    parts = path.split("/")
    return ["/".join(parts[: count + 1]) for count in range(len(parts))]


def loosely(path: str) -> str:
    """Paths that are equal in this form are one path on a stick that is formatted for Windows or a Mac."""
    return unicodedata.normalize("NFC", path).casefold()
