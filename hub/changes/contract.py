"""What a change is for, and which files it may read and write."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from hub.changes.paths import link_along, parts_of
from hub.errors import Cause, Refusal
from hub.toml_file import StrictTable, TomlFile, read_text
from hub.words import suggestion

MAX_PATTERNS = 200
MAX_TASK = 8000


def _id(typed: str) -> str:
    if not re.fullmatch(r"[^\W_][\w-]{0,59}", typed.strip()):  # it becomes part of a ref's name
        raise ValueError("must be up to 60 letters, digits, - or _, and start with a letter or digit")
    return typed.strip()


def _patterns(typed: object) -> tuple[str, ...]:
    patterns = [typed] if isinstance(typed, str) else typed
    if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
        raise ValueError('must be a list of paths, as ["goals/*.toml"]')
    if not 0 < len(patterns) <= MAX_PATTERNS:
        raise ValueError(f"takes 1 to {MAX_PATTERNS} paths")
    return tuple(dict.fromkeys("/".join(parts_of(pattern.strip())) for pattern in patterns))


Patterns = Annotated[tuple[str, ...], BeforeValidator(_patterns)]


class ChangeContract(StrictTable):
    id: Annotated[str, AfterValidator(_id)]
    task: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TASK)]
    writable_paths: Patterns
    readable_paths: Patterns = ()
    """What a model may read besides. A repository may well hold secrets."""

    @property
    def visible_paths(self) -> tuple[str, ...]:
        return (*self.writable_paths, *self.readable_paths)


def load_contract(top: Path, path: Path) -> ChangeContract:
    """Starts no process."""
    file = TomlFile(str(path), read_text(path))
    contract = file.validate(ChangeContract, file.parse(), [])
    if not os.path.lexists(top / ".git"):
        raise Refusal(Cause.NO_REPOSITORY, f"{top} is not the top folder of a git repository")
    faults = [
        file.fault([key], f"{link} is a symbolic link")
        for key in ("writable_paths", "readable_paths")
        for pattern in getattr(contract, key)
        if (link := link_along(top, _fixed(pattern)))
    ]
    if faults:
        raise Refusal(Cause.INVALID_FILE, *faults)
    return contract


def doubts(top: Path, contract: ChangeContract) -> Iterator[str]:
    """Paths that are not there. They may be meant for new files, or be mistyped."""
    for pattern in contract.visible_paths:
        folder = top
        for name in _fixed(pattern):
            if not os.path.lexists(folder / name):
                beside = (child.name for child in folder.glob("*") if child.name != ".git")
                yield f"{(folder / name).relative_to(top)} does not exist{suggestion(name, beside)}"
                break
            folder /= name


def _fixed(pattern: str) -> list[str]:
    """The names before the first wildcard."""
    return list(itertools.takewhile(lambda name: not {"*", "?"} & set(name), parts_of(pattern)))
