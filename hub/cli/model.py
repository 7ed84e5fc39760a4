"""The commands that draft a goal from words, and that test a model."""

import shlex
import sys

import click

from hub.cli.base import Json, ask, engine, hub_dir, show, wants_json
from hub.cli.goals import print_previews
from hub.cli.output import field, say
from hub.errors import Cause, Refusal
from hub.places import SETTINGS_NAME
from hub.words import spell


@engine.command("ask")
@click.argument("request", nargs=-1, required=True)
@click.option("--answer", "given", multiple=True, metavar="NAME=VALUE", help="Answer a question back, or set a slot.")
def ask_in_words(request: tuple[str, ...], given: tuple[str, ...]) -> None:
    """Draft a goal from your words. Only you can activate it."""
    if not all("=" in pair for pair in given):
        raise click.BadParameter("write it as area=hall", param_hint="--answer")
    answers = {name.strip(): value for name, _, value in (pair.partition("=") for pair in given)}
    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    while question := (draft := ask("ask", request=" ".join(request), answers=answers))["question"]:
        show(draft, _print_question)
        if wants_json() or not on_terminal:
            options = (f"--answer {shlex.quote(f'{name}={value}')}" for name, value in draft["answers"].items())
            again = " ".join([*options, f"--answer {question['about']}=VALUE"])
            raise Refusal(Cause.UNKNOWN_NAME, f"the words leave this open; ask again with {again}")
        answers = draft["answers"] | {question["about"]: _answer_to(question)}
    show(draft, _print_draft)
    if wants_json():
        return
    if not on_terminal:
        say(f"Nothing was changed. To keep it, save it as goals/{draft['file']} and run: engine setup --activate")
    elif _agrees(f"Save it as goals/{draft['file']} and activate it?"):
        ask("ask.accept", file=draft["file"], text=draft["text"], mark=draft["mark"])
        say("It is active.")
    else:
        say("Nothing was changed.")


def _print_question(result: Json) -> None:
    say(result["question"]["text"])
    for number, choice in enumerate(result["question"]["choices"], 1):
        say(f"{number:3}  {choice['label']} ({choice['value']})")


def _answer_to(question: Json) -> str:
    """A choice's number or name, which the hub checks."""
    values = {str(number): choice["value"] for number, choice in enumerate(question["choices"], 1)}
    prompt = "Numbers, with commas" if question["several"] else "Number" if values else "Answer"
    while True:
        typed = click.prompt(prompt).strip()
        parts = [part.strip() for part in typed.split(",")] if question["several"] else [typed]
        if not values or all(part in values or not part.isdecimal() for part in parts):
            return ", ".join(values.get(part, part) for part in parts)
        say(f"Choose from 1 to {len(values)}.")


def _agrees(question: str) -> bool:
    try:
        return click.confirm(question)
    except click.Abort:
        return False


def _print_draft(draft: Json) -> None:
    who = {"words": "Your words fit", "model": f"{draft['model']} chose", "answer": "This is"}[draft["chosen_by"]]
    say(f"{who} the recipe {draft['title']!r}. Check that this is what you meant:\n")
    say("\n".join(draft["diff"]) or f"{draft['file']} says so already.")
    if draft["assumed"]:
        assumed = (f"{name} = {spell(draft['values'][name])}" for name in draft["assumed"])
        say(f"\nNot from your words: {', '.join(assumed)}.")
    if draft["unused"]:
        say(f"\nLeft out, as this recipe has no place for it: {', '.join(draft['unused'])}.")
    say()
    print_previews(draft["preview"])
    if gone := draft["preview"]["gone"]:
        say(f"Also in that file, and to be retired: {', '.join(gone)}.")


@engine.group()
def model() -> None:
    """The optional language model."""


@model.command()
def canary() -> None:
    """Put one test question to the hub's model; with no hub running, to the one in its settings."""

    def for_people(result: Json) -> None:
        say(f"{result['model']} gave a valid answer in {result['latency_ms'] / 1000:.1f} s.")
        field("decision", f"{result['kind']}: {result['rationale']}")
        field("warning", None if result["sensible"] else "it was shown a lamp that must be on, and left it off")

    try:
        result = ask("model.canary")
    except Refusal as refusal:
        if refusal.cause is not Cause.NO_HUB:
            raise
        result = _canary_without_hub()
    show(result, for_people)


def _canary_without_hub() -> Json:
    import asyncio

    from hub.brains.model.canary import sing
    from hub.brains.model.settings import endpoint_of
    from hub.settings import load_settings

    return asyncio.run(sing(endpoint_of(load_settings(hub_dir() / SETTINGS_NAME), hub_dir())))
