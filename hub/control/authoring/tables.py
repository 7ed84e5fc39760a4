"""Changing one table of the goal files: a goal, a scene, a house value or a person.

Only that table is activated. Its other keys stay, and so does all else in its file, comments included.
"""

import asyncio
import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hub.actors import Actor
from hub.control.authoring import editing
from hub.control.authoring.setup import setup
from hub.control.hub import Hub
from hub.control.results.authoring import SetupResult
from hub.control.settings_file import changed, with_keys, without_table, write_file
from hub.errors import Cause, Refusal
from hub.goals.declarations import split
from hub.goals.files import DECLARED, as_written, goal_paths
from hub.toml_file import TomlFile, read_text
from hub.words import fold, slug

GOAL = "goal"
_USUAL_FILES = {"scene": "scenes.toml", "house": "values.toml", "person": "people.toml"}


@dataclass(frozen=True)
class FileTable:
    """A table and the file that has it, or will have it."""

    kind: str
    name: str
    file: TomlFile
    header: tuple[str, ...]
    """The parts of its name, as the file spells them."""
    keys: dict[str, Any] | None
    """None for a new one."""
    is_written: bool

    @property
    def id(self) -> str:
        return self.name if self.kind == GOAL else f"{self.kind}.{self.name}"

    def alone(self, changes: Mapping[str, Any]) -> dict[str, str]:
        """Return a file for `setup` that holds only this table, with the changes. A change to None removes a key."""
        return {self.file.name: with_keys("", self.header, changed(self.keys or {}, changes))}


async def find(hub: Hub, kind: str, name: str) -> FileTable:
    """Return the table as a file has it, or else as it is active. `kind` is `GOAL` or a kind of declaration."""
    source, origin = _active(hub, kind, name)
    if found := await asyncio.to_thread(_in_files, hub.directory, kind, name, origin):
        return found
    file = editing.free_name(hub, name) if kind == GOAL else _USUAL_FILES[kind]
    usual = TomlFile(str(editing.path_of(hub, file)), editing.read(hub, file))
    usual.parse()
    return FileTable(kind, name, usual, (name,) if kind == GOAL else (kind, name), source, is_written=False)


async def preview(hub: Hub, table: FileTable, changes: Mapping[str, Any]) -> SetupResult:
    editing.refuse_further_file(hub, Path(table.file.name))
    return await setup(hub, table.alone(changes))


async def save(hub: Hub, table: FileTable, changes: Mapping[str, Any], actor: Actor) -> SetupResult:
    await preview(hub, table, changes)
    keys = changes if table.is_written else changed(table.keys or {}, changes)
    await _rewrite(hub, table, with_keys(table.file.text, table.header, keys))
    return await setup(hub, table.alone(changes), activate=True, actor=actor)


async def remove(hub: Hub, table: FileTable, actor: Actor) -> None:
    """A declaration, unless something still names it. Its lines become comments."""
    await setup(hub, {}, prune=True, remove=[table.id])
    if table.is_written:
        await _rewrite(hub, table, without_table(table.file.text, table.header))
    await setup(hub, {}, activate=True, prune=True, remove=[table.id], actor=actor)


async def _rewrite(hub: Hub, table: FileTable, text: str) -> None:
    path = Path(table.file.name)
    async with hub.changing_goals:
        if editing.read(hub, path.name) != table.file.text:
            raise Refusal(Cause.CONFLICT, f"{path.name} was changed at the same moment; try again")
        await asyncio.to_thread(write_file, path, text)


def _active(hub: Hub, kind: str, name: str) -> tuple[dict[str, Any] | None, str]:
    """Return the keys of the active goal or declaration, and the file that it came from."""
    if kind == GOAL and (active_goal := hub.heart.goals.get(name)):
        return as_written(active_goal.activation.source), active_goal.activation.file
    if declared := hub.declarations.active.get(f"{kind}.{name}"):
        return declared.source, declared.file
    return None, ""


def _in_files(directory: Path, kind: str, name: str, origin: str) -> FileTable | None:
    paths = goal_paths(directory)
    for path in paths:
        with contextlib.suppress(Refusal):  # a mistake in another file does not stand in the way
            if found := _in_file(path, kind, name):
                return found
    return _in_file(Path(origin), kind, name) if Path(origin) in paths else None


def _in_file(path: Path, kind: str, name: str) -> FileTable | None:
    file = TomlFile(str(path), read_text(path))
    for outer, table in file.parse().items():
        if not isinstance(table, dict):
            continue
        own, declared = split(table) if fold(outer) in DECLARED else (table, {})
        if kind == GOAL and fold(outer) == name and own is not None:
            return FileTable(kind, name, file, (outer,), file.folded(own, [outer]), is_written=True)
        for inner in (table_name for table_name in declared if (fold(outer), slug(table_name)) == (kind, name)):
            keys = file.folded(declared[inner], [outer, inner])
            return FileTable(kind, name, file, (outer, inner), keys, is_written=True)
    return None
