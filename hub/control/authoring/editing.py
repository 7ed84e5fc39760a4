"""Changing the goal files in `goals/` for an owner who has no editor. Their comments stay."""

import asyncio
import contextlib
import hashlib
import re
from pathlib import Path

from hub.actors import OWNER, Actor
from hub.control.authoring.setup import setup
from hub.control.goals import goals
from hub.control.hub import Hub
from hub.control.results.authoring import SetupResult
from hub.control.results.goals import RetiredGoal
from hub.control.settings_file import with_table, without_table, write_file
from hub.errors import Cause, Refusal
from hub.goals.files import MAX_FILES, ParsedGoal, as_written, goal_paths, read_goals
from hub.toml_file import TomlFile, read_text


def file_names(hub: Hub) -> list[str]:
    return [path.name for path in goal_paths(hub.directory)]


def path_of(hub: Hub, name: str) -> Path:
    if not re.fullmatch(r"(?i)[^./][^/]*\.toml", name) or not name.isprintable() or len(name.encode()) > 250:
        raise Refusal(Cause.UNKNOWN_NAME, f"{name[:80]!r} is not the name of a goal file")
    return hub.directory / "goals" / name


def read(hub: Hub, name: str) -> str:
    """A file that is not there yet is empty."""
    path = path_of(hub, name)
    return read_text(path) if path.exists() else ""


def mark_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def free_name(hub: Hub, goal: str) -> str:
    names = (f"{goal}{f'_{count}' if count > 1 else ''}.toml" for count in range(1, MAX_FILES + 2))
    return next(name for name in names if not path_of(hub, name).exists())


def refuse_further_file(hub: Hub, path: Path) -> None:
    if not path.exists() and len(goal_paths(hub.directory)) >= MAX_FILES:
        raise Refusal(Cause.CONFLICT, f"a hub has at most {MAX_FILES} goal files")


async def preview(hub: Hub, name: str, text: str, rebind: bool = False) -> SetupResult:
    """What it would mean if the file held this text. A goal that is taken out of it is retired."""
    path = path_of(hub, name)
    refuse_further_file(hub, path)
    elsewhere = await asyncio.to_thread(_goals_in_files, hub, path)
    for parsed in await asyncio.to_thread(read_goals, [TomlFile(str(path), text)]):
        if other := elsewhere.get(parsed.id):
            cause = f"there is already a goal {parsed.id}, in {Path(other.file.name).name}; take another name"
            raise Refusal(Cause.CONFLICT, parsed.fault(None, cause))
    return await setup(hub, {str(path): text}, prune=True, rebind=rebind)


async def activate(
    hub: Hub, name: str, text: str, mark: str, rebind: bool = False, *, actor: Actor = OWNER
) -> SetupResult:
    """`mark` is that of the text that the edit began from."""
    await preview(hub, name, text, rebind)
    if mark_of(read(hub, name)) != mark:
        raise Refusal(Cause.CONFLICT, f"{name} was changed after you opened it; go on, and your text will replace it")
    path = path_of(hub, name)
    await asyncio.to_thread(write_file, path, text)
    return await setup(hub, {str(path): text}, activate=True, prune=True, rebind=rebind, actor=actor)


async def with_version(hub: Hub, goal: str, number: int | None) -> tuple[str, str]:
    """The name of the goal's file, and its text: as it is, or with the goal as it was in that version."""
    shown = await goals.show(hub, goal)
    sources = {stored_version["version"]: stored_version["source"] for stored_version in shown["versions"]} | {
        None: shown["source"]
    }
    if number not in sources:
        raise Refusal(Cause.UNKNOWN_NAME, f"version {number} of {shown['id']} is not kept")
    table = as_written(sources[number])
    parsed_goals = await asyncio.to_thread(_goals_in_files, hub)
    parsed = parsed_goals.get(shown["id"])
    if parsed is None and isinstance(for_each := table.get("for_each"), dict):
        table["for_each"] = {"reading": for_each["reading"]}
        tables = (
            parsed
            for parsed in parsed_goals.values()
            if parsed.text.each_device and shown["id"].startswith(f"{parsed.id}_")
        )
        parsed = max(tables, key=lambda table: len(table.id), default=None)
    if parsed is None:
        path = Path(shown["file"])
        if number is None and path in goal_paths(hub.directory) and not _parses(path):
            return path.name, read_text(path)
        areas = table.get("for_each")
        name = shown["id"].removesuffix(f"_{areas[0]}") if isinstance(areas, list) else shown["id"]
        return free_name(hub, shown["id"]), with_table("", name, table)
    if parsed.text.for_each:
        table["for_each"] = list(parsed.text.for_each)
    text = parsed.file.text if number is None else with_table(parsed.file.text, parsed.table, table)
    return Path(parsed.file.name).name, text


async def retire(hub: Hub, goal: str, *, actor: Actor = OWNER) -> RetiredGoal:
    """Retire a goal and turn its lines into comments, so that the next change to its file does not bring it back."""
    result = await goals.retire(hub, goal, actor=actor)
    if parsed := (await asyncio.to_thread(_goals_in_files, hub)).get(result["id"]):
        await asyncio.to_thread(write_file, Path(parsed.file.name), _without(parsed))
    return result


def _without(parsed: ParsedGoal) -> str:
    file = parsed.file
    table = file.folded(file.parse()[parsed.table], [parsed.table])
    if areas := [area for area in parsed.text.for_each or () if area != parsed.area]:
        return with_table(file.text, parsed.table, table | {"for_each": areas})
    return without_table(file.text, [parsed.table])


def _goals_in_files(hub: Hub, but: Path | None = None) -> dict[str, ParsedGoal]:
    """A mistake in one file does not stand in the way of the others."""
    found: dict[str, ParsedGoal] = {}
    for path in goal_paths(hub.directory):
        with contextlib.suppress(Refusal):
            found |= (
                {}
                if path == but
                else {parsed.id: parsed for parsed in read_goals([TomlFile(str(path), read_text(path))])}
            )
    return found


def _parses(path: Path) -> bool:
    try:
        read_goals([TomlFile(str(path), read_text(path))])
    except Refusal:
        return False
    return True
