"""Paths inside a repository, and the patterns that a contract grants. Nothing here leads out of it or into `.git`."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

MAX_LENGTH = 1024
MAX_DEPTH = 64
_GIT_NAMES = (".git", "git~1")


def parts_of(typed: str) -> tuple[str, ...]:
    """The names along a path or pattern. Raises `ValueError` for one that could lead where it must not."""
    parts = tuple(part for part in typed.split("/") if part not in ("", "."))
    if len(typed) > MAX_LENGTH or len(parts) > MAX_DEPTH:
        raise ValueError(f"a path has at most {MAX_LENGTH} characters and {MAX_DEPTH} levels")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in typed):
        raise ValueError(f"{typed!r} holds a control character, or is not UTF-8")
    if "\\" in typed:
        raise ValueError(f"{typed!r} holds a backslash; separate folders with /")
    if typed.startswith(("/", "~/")):
        raise ValueError(f"{typed!r} must be relative to the top of the repository")
    if ".." in parts:
        raise ValueError(f"{typed!r} may not hold ..")
    # Some file systems take all of these spellings for the same folder.
    if any(part.casefold().rstrip(". ") in _GIT_NAMES for part in parts):
        raise ValueError(f"{typed!r} is git's own")
    if not parts:
        raise ValueError(f"{typed!r} names nothing; for every file, write **")
    return parts


def covered(patterns: Iterable[str], parts: Sequence[str]) -> bool:
    """A pattern covers what it matches and all that is below. `*` and `?` stay within a name, and `**` spans any."""
    return any(_covers(parts_of(pattern), parts) for pattern in patterns)


def _covers(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    depths = {0}  # how many of the path's names the pattern can have used up so far
    for wanted in pattern:
        if wanted == "**":
            depths = set(range(min(depths), len(parts) + 1))
        else:
            depths = {depth + 1 for depth in depths if depth < len(parts) and _matches(parts[depth], wanted)}
        if not depths:
            return False
    return True


def _matches(name: str, wanted: str) -> bool:
    # An accent is the same however it is composed, and brackets are common in file names.
    name, wanted = (unicodedata.normalize("NFC", text) for text in (name, wanted))
    return fnmatchcase(name, wanted.replace("[", "[[]"))


def link_along(top: Path, parts: Sequence[str]) -> str | None:
    """The first symbolic link on the way to a path, itself included."""
    steps = ("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))
    return next((step for step in steps if os.path.islink(top / step)), None)  # noqa: PTH114 (it never raises)
