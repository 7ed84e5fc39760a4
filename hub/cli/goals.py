"""Activating goals, and looking after the active ones."""

import json
from pathlib import Path

import click

from hub.cli.base import Json, ask, engine, show
from hub.cli.hubs import FILES, read_files
from hub.cli.output import field, say, table, when
from hub.cli.replay import print_replay


@engine.command()
@click.argument("files", nargs=-1, type=FILES)
@click.option("--activate", is_flag=True, help="Store the goals and their mandates: all of them, or none.")
@click.option("--prune", is_flag=True, help="Also retire the goals that are gone from the files.")
@click.option("--rebind", is_flag=True, help="Also take unchanged goals' names as they are now, new devices included.")
@click.option("--replay", metavar="SPAN", help='Also show when they would have fired in that span of history, as "7d".')
def setup(files: tuple[Path, ...], activate: bool, prune: bool, rebind: bool, replay: str | None) -> None:
    """Show what each goal reads, may move and would do now."""
    texts = read_files(files) if files else None
    show(ask("setup", files=texts, activate=activate, prune=prune, rebind=rebind, replay=replay), _print_setup)


def print_previews(result: Json) -> None:
    for declared in result.get("declarations", ()):
        say(f"{declared['id']} ({declared['change']})")
        field("is", declared["text"])
        say()
    for goal in result["goals"]:
        say(f"{goal['id']} ({goal['change']}, version {goal['version']})")
        field("means", goal["purpose"])
        field("reads", ", ".join(goal["reads"]))
        _print_permission(goal)
        field("new to it", ", ".join(goal["gains"]))
        field("offered", goal["offered"] and f"{', '.join(goal['offered'])}; --rebind lets it move these too")
        field("drops", goal["drops"])
        field("would now", goal["would"] or f"send nothing; {goal['status']}: {goal['reason']}")
        field("warning", goal["warnings"])
        say()
    for warning in result["warnings"]:
        say(f"Warning: {warning}.")


def _print_setup(result: Json) -> None:
    print_previews(result)
    if "replay" in result:
        print_replay(result["replay"])
    if gone := ", ".join(result["gone"]):
        fate = "Retired" if result["activated"] else "To be retired"
        say(f"{fate}: {gone}." if result["pruned"] else f"Gone from the files, and active until --prune: {gone}.")
    changed = sum(goal["change"] != "unchanged" for goal in result["goals"])
    declared = [declaration["id"] for declaration in result["declarations"] if declaration["change"] != "unchanged"]
    if declared and result["activated"]:
        say(f"In force: {', '.join(declared)}.")
    if not (result["goals"] or result["declarations"]):
        say("The files hold no goal.")
    elif not changed and (result["activated"] or not declared):
        say("Every goal in the files is active as it stands.")
    elif result["activated"]:
        say(f"Activated {changed} goal{'s' * (changed != 1)}.")
    else:
        say("This is a preview. Add --activate to put it in force.")


def _print_permission(goal: Json) -> None:
    field("may move", ", ".join(goal["may_move"]) or "nothing; it only watches")
    field("speaks on", ", ".join(goal["may_speak_on"]))
    field("allows", ", ".join(goal["allows"]))
    field("expires", goal["expires"] and when(goal["expires"]))


def _print_status(goal: Json) -> None:
    say(f"{goal['id']} is {goal['status']}: {goal['reason']}")


@engine.group()
def goals() -> None:
    """The active goals."""


@goals.command("list")
def list_goals() -> None:
    """List the goals, and what each may move."""
    result = ask("goals.list")
    rows = (
        (goal["id"], goal["version"], goal["priority"], goal["status"], ", ".join(goal["may_move"]))
        for goal in result["goals"]
    )
    show(
        result, lambda _: table(("Goal", "Version", "Priority", "Status", "May move"), rows, empty="No goal is active.")
    )


@goals.command("show")
@click.argument("name")
def show_goal(name: str) -> None:
    """Show a goal's text, permission, readings and holds."""

    def for_people(goal: Json) -> None:
        _print_status(goal)
        field("in words", goal["sentence"])
        field("means", goal["purpose"])
        field("version", f"{goal['version']}, activated {when(goal['activated_at'])} from {goal['file']}")
        field("text", [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in goal["source"].items()])
        _print_permission(goal)
        field("readings", [reading["text"] for reading in goal["readings"]])
        field("holds", [f"{hold['device']} until {when(hold['until'])}" for hold in goal["holds"]])
        field("latched", f"until: engine goals release {goal['id']}" if goal["latched"] else None)

    show(ask("goals.show", name=name), for_people)


@goals.command()
@click.argument("name")
def pause(name: str) -> None:
    """Stop a goal from acting until it is resumed. What it had running is stopped."""
    show(ask("goals.pause", name=name), _print_status)


@goals.command()
@click.argument("name")
def resume(name: str) -> None:
    """Let a paused goal act again."""
    show(ask("goals.resume", name=name), _print_status)


@goals.command()
@click.argument("name")
def release(name: str) -> None:
    """End a goal's holds, and its latch unless its guard still holds."""

    def for_people(goal: Json) -> None:
        if goal["remark"]:
            say(goal["remark"])
        _print_status(goal)

    show(ask("goals.release", name=name), for_people)


@goals.command()
@click.argument("name")
def accept(name: str) -> None:
    """Let a goal move the devices that have joined its rooms."""
    result = ask("goals.accept", name=name)
    show(result, lambda _: say(f"{result['id']} may now also move {', '.join(result['accepted'])}."))


@goals.command()
@click.argument("name")
def retire(name: str) -> None:
    """End a goal and its mandate. What it had running is stopped."""

    def for_people(result: Json) -> None:
        say(f"{result['id']} is retired. Take it out of its file, or the next setup will add it again.")
        field("stopping", ", ".join(result["stopping"]))
        field("still on", ", ".join(result["left_running"]))

    show(ask("goals.retire", name=name), for_people)
