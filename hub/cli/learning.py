"""Learned preferences and routines."""

import json

import click

from hub.cli.base import JSON, Json, ask, engine, show
from hub.cli.output import field, say, table, when
from hub.words import spell


@engine.group()
def learning() -> None:
    """The levels that goals keep, and what people's adjustments make of them."""


@learning.command()
def status() -> None:
    """Show each goal's preferences, and the candidates."""

    def for_people(result: Json) -> None:
        levels = (
            (
                preference["goal"],
                preference["preference"],
                spell(preference["value"], preference["unit"]),
                spell(preference["learns"]),
                ", ".join(preference["preferred"]),
            )
            for preference in result["preferences"]
        )
        table(("Goal", "Preference", "Level", "Learns", "Prefers"), levels, empty="No goal keeps a level.")
        say()
        rows = (
            (candidate["id"], when(candidate["since"]), candidate["status"], _told(candidate))
            for candidate in result["candidates"]
        )
        table(("Candidate", "Since", "Status", "What"), rows, empty="Nothing has been learned or corrected.")

    show(ask("learning.status"), for_people)


def _told(candidate: Json) -> str:
    return f"{candidate['text']}{' (' + candidate['reason'] + ')' if candidate['reason'] else ''}"


def _print_candidate(candidate: Json) -> None:
    say(f"Candidate {candidate['id']} is {candidate['status']}: {_told(candidate)}.")


@learning.command()
@click.option("--goal", required=True)
@click.option("--preference", required=True, help="Its id, or the last word of that.")
@click.option("--value", required=True, type=JSON)
@click.option("--context", default="", help="Only in this span of the day, such as night.")
def correct(goal: str, preference: str, value: object, context: str) -> None:
    """Give a goal another level, at once."""
    show(ask("learning.correct", goal=goal, preference=preference, value=value, context=context), _print_candidate)


@learning.command()
@click.option("--candidate", required=True)
def rollback(candidate: str) -> None:
    """Put back the level from before a candidate, or stop one that is in shadow."""
    show(ask("learning.rollback", candidate=candidate), _print_candidate)


@engine.group()
def routines() -> None:
    """Habits that the hub has noticed, offered or taken over."""


@routines.command("list")
def list_routines() -> None:
    """List the routines."""
    result = ask("routines.list")
    rows = ((routine["id"], routine["status"], routine["text"]) for routine in result["routines"])
    show(result, lambda _: table(("Routine", "Status", "It would"), rows, empty="No habit has been noticed yet."))


def _print_routine(routine: Json) -> None:
    say(f"{routine['id']} is {routine['status']}{': ' + routine['reason'] if routine['reason'] else ''}")
    field("it would", routine["text"])
    field("evidence", routine["evidence"])
    field("permission", routine["permission"])
    field("goal", [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in routine["source"].items()])


def _answering(name: str, about: str) -> None:
    @routines.command(name, help=about)
    @click.argument("id")
    def answer(id: str) -> None:
        show(ask(f"routines.{name}", id=id), _print_routine)


_answering("inspect", "Show a routine's evidence, and the permission it asks for.")
_answering("approve", "Let the hub take a habit over.")
_answering("reject", "Turn an offer down for good.")
_answering("rollback", "End a routine, its goal and its mandate.")
