"""The commands that need no running hub. Each loads the hub's code only when it is the one asked for."""

import os
import sys
from datetime import datetime
from pathlib import Path

import click

from hub.cli.base import Json, engine, hub_dir, show
from hub.cli.output import say, table
from hub.places import SETTINGS_NAME

FILES = click.Path(path_type=Path)


def read_files(paths: tuple[Path, ...]) -> dict[str, str]:
    from hub.toml_file import read_text

    return {os.path.abspath(path): read_text(path) for path in paths}  # noqa: PTH100 (it must not follow links)


def _log_to_stderr(level: str) -> None:
    import logging

    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "  # systemd adds its own
    logging.basicConfig(level="WARNING", format=f"{stamp}%(message)s", datefmt="%Y-%m-%d %H:%M:%S", stream=sys.stderr)
    logging.getLogger("hub").setLevel(level)


@engine.command()
def run() -> None:
    """Run the hub until it is stopped."""
    import asyncio
    import gc

    gc.disable()  # until the hub is open: a start makes many objects and little garbage
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # or it searches every installed package for some
    from hub.daemon import run
    from hub.memory import share_one_heap

    share_one_heap()
    _log_to_stderr("INFO")
    asyncio.run(run.run(hub_dir()))


@engine.command()
@click.option("--seconds", type=click.FloatRange(0, min_open=True), help="Stop after about this long.")
def demo(seconds: float | None) -> None:
    """Watch a throwaway hub keep goals in a simulated house."""
    import asyncio

    from hub.daemon import demo

    _log_to_stderr("WARNING")
    asyncio.run(demo.demo(say, seconds))


@engine.command()
@click.argument("files", nargs=-1, type=FILES)
def check(files: tuple[Path, ...]) -> None:
    """Check settings and goal files; by default, all of the hub's."""
    from hub.daemon import check

    def for_people(result: Json) -> None:
        files = len(result["files"])
        goals = len(result["goals"])
        say(f"No mistakes in {files} file{'s' * (files != 1)}, with {goals} goal{'s' * (goals != 1)}.")
        if goals:
            say("To check their names against the house, run: engine setup")

    show(check.check(hub_dir(), files), for_people)


@engine.command()
@click.argument("files", nargs=-1, type=FILES, required=True)
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="The day to play. Default: today.")
@click.option("--seed", default=0, help="Another number gives another day's details.")
def simulate(files: tuple[Path, ...], date: datetime | None, seed: int) -> None:
    """Play a day of the simulated house against goal files."""
    from hub.daemon import check, simulation, story
    from hub.settings import load_settings, parse_settings
    from hub.toml_file import TomlFile

    def for_people(result: Json) -> None:
        say(f"A simulated day, {result['date']}:\n")
        for line in filter(None, map(story.line_of, result["timeline"])):
            say(line)
        say()
        rows = ((goal["id"], goal["commands"], goal["status"], goal["reason"]) for goal in result["goals"])
        table(("Goal", "Commands", "At midnight", "Reason"), rows, empty="The files hold no goal.")
        for warning in result["warnings"]:
            say(f"Warning: {warning}")

    texts = read_files(files)
    given = [TomlFile(name, texts.pop(name)) for name in list(texts) if check.is_settings(Path(name))]
    settings = parse_settings(given[0]) if given else load_settings(hub_dir() / SETTINGS_NAME)
    show(simulation.simulate(settings, texts, date and date.date(), seed), for_people)
