"""Backup and restore."""

import shutil
from pathlib import Path

import click

from hub.cli.base import Json, ask, engine, hub_dir, show
from hub.cli.output import say, when
from hub.errors import Cause, Refusal


@engine.command()
@click.argument("file", type=click.Path(path_type=Path), default=".")
def backup(file: Path) -> None:
    """Write the hub's settings, goals, secrets and store to FILE, or to a new file in a folder."""
    import zipfile

    from hub.control.settings_file import replacing

    def for_people(result: Json) -> None:
        say(f"Wrote {result['path']}. It holds the hub's secrets, so keep it to yourself.")
        for name in result["left_out"]:
            say(f"Left out, as it is hidden or not in the hub's directory: {name}")

    if file.exists() and not (
        file.is_dir() or (file.is_file() and (zipfile.is_zipfile(file) or not file.stat().st_size))
    ):
        raise Refusal(Cause.CONFLICT, f"{file} is there already, and is no backup")
    made = ask("backups.create")
    source = Path(made.pop("path"))
    file = file / made["name"] if file.is_dir() else file
    try:
        with source.open("rb") as archive, replacing(file, secret=True) as out:
            shutil.copyfileobj(archive, out)
    finally:
        source.unlink()
    show(made | {"path": str(file), "name": file.name}, for_people)


@engine.command()
@click.argument("file", type=click.Path(path_type=Path))
def restore(file: Path) -> None:
    """Bring a stopped hub back to a backup. What it replaces is set aside, not deleted."""
    import asyncio

    from hub.control.system.restore import restore

    def for_people(result: Json) -> None:
        goals = result["goals"]
        say(f"Restored the backup of {when(result['made_at'])}, with {goals} goal{'s' * (goals != 1)}.")
        for remark in result["remarks"]:
            say(remark)
        if result["set_aside"]:
            say(f"What was there is now in {result['set_aside']}.")

    show(asyncio.run(restore(hub_dir(), file)), for_people)
