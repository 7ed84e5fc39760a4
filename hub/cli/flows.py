"""Plugins' set-up flows: the same questions as on the page."""

import json
import sys
import time
from pathlib import Path

import click

from hub.cli.base import Json, ask, engine, show, wants_json
from hub.cli.items import command_for, print_items
from hub.cli.output import say, table
from hub.errors import Cause, Refusal
from hub.words import printable

LOOK_EVERY = 0.5
MAX_FILE_BYTES = 512 * 2**10


@engine.group()
def flows() -> None:
    """Set up plugins and add devices, step by step."""


@flows.command("list")
def list_flows() -> None:
    """List the flows, and those that plugins offer now."""

    def for_people(result: Json) -> None:
        rows = ((flow["id"], flow["title"], flow["description"]) for flow in result["flows"])
        table(("Flow", "Title", "About"), rows, empty="No plugin has a flow.")
        for offer in result["offers"]:
            say(f"\n{offer['text']}\n  {command_for(offer['flow'], offer['values'])}")
            say(f"  engine flows dismiss {offer['id']}")

    show(ask("flows.list"), for_people)


@flows.command()
@click.argument("offer")
def dismiss(offer: str) -> None:
    """Stop showing an offer."""
    show(ask("flows.dismiss", offer=offer), lambda _: say("It is dismissed."))


@flows.command()
@click.argument("flow")
@click.argument("values", nargs=-1)
def run(flow: str, values: tuple[str, ...]) -> None:
    """Go through a flow. VALUES are NAME=VALUE, for its first step.

    A script gives its answers on standard input, one to a line. With --json each step is one line of JSON.
    """
    if any("=" not in value for value in values):
        raise Refusal(Cause.INVALID_VALUE, "write each value as NAME=VALUE")
    step = ask("flows.start", flow=flow, values=dict(value.split("=", 1) for value in values))
    while True:
        if step["status"] == "progress":
            step = _wait(step)
        elif step["status"] == "failed":
            raise Refusal(Cause.INVALID_VALUE, step["error"])
        elif step["status"] == "again":
            first = ask("flows.start", flow=flow, values=step["values"])
            _print(first | {"notice": step["notice"]})
            return
        else:
            _print(step)
            if step["status"] == "done" or not (following := _answer(step)):
                return
            step = following


def _print(step: Json) -> None:
    if wants_json():
        click.echo(json.dumps(step))
        return
    if step["notice"]:
        say(step["notice"])
    say(f"\n{step['title']}")
    print_items(step["items"])


def _wait(step: Json) -> Json:
    """Until the progress is over. Ctrl-C cancels it."""
    shown = None
    try:
        while step["status"] == "progress":
            if shown is None or step["items"] != shown["items"] or (wants_json() and step != shown):
                _print(step)
            if not wants_json() and (shown is None or step["progress"]["text"] != shown["progress"]["text"]):
                say(step["progress"]["text"])
            shown = step
            time.sleep(LOOK_EVERY)
            step = ask("flows.show", run=step["run"])
    except KeyboardInterrupt:
        ask("flows.cancel", run=step["run"])
        raise Refusal(Cause.INTERRUPTED, "it is cancelled") from None
    return step


def _answer(step: Json) -> Json | None:
    """The next step, or None if the person leaves. At a terminal, a form that is refused is asked again."""
    answers: Json = {}
    while button := _choose(step):
        for field in () if button["skips_fields"] else step["fields"]:
            answers[field["name"]] = _ask_for(field, answers.get(field["name"], field["default"]))
        if button["confirm"] and not click.confirm(printable(button["confirm"]), err=True):
            return None
        same = {key: step[key] for key in ("flow", "run", "turn", "values")}
        try:
            following = ask("flows.answer", button=button["step"], answers=answers, **same)
        except Refusal as refusal:
            if not sys.stdin.isatty() or refusal.cause in (Cause.NO_HUB, Cause.UNKNOWN_NAME):
                raise
            click.echo("\n".join(map(printable, refusal.details)), err=True)
            continue
        if following["turn"] != step["turn"]:
            return following
        click.echo(printable(following["notice"]), err=True)
    return None


def _choose(step: Json) -> Json | None:
    buttons: list[Json] = step["buttons"]
    if len(buttons) == 1 and step["fields"]:
        return buttons[0]
    for number, button in enumerate(buttons, 1):
        click.echo(f"  {number}. {printable(button['label'])}", err=True)
    try:
        chosen = click.prompt("Which, or 0 to leave", default=0, type=click.IntRange(0, len(buttons)), err=True)
    except click.Abort:  # a script that only wanted to read
        click.echo(err=True)
        return None
    return buttons[chosen - 1] if chosen else None


def _ask_for(field: Json, before: object) -> object:
    label = printable(field["label"])
    if field["hint"]:
        click.echo(printable(field["hint"]), err=True)
    if field["kind"] == "checkbox":
        return click.confirm(label, default=bool(before), err=True)
    if field["kind"] == "choice":
        return _pick(label, field["options"], before)
    if field["kind"] == "file":
        name = click.prompt(f"{label} (a file)", default="", show_default=False, err=True).strip()
        return _text_of(Path(name).expanduser()) if name else ""
    is_secret = field["kind"] == "secret"
    default = "" if before is None else printable(str(before))
    hidden = is_secret and sys.stdin.isatty()
    shown = bool(default) and not is_secret
    return click.prompt(label, default=default, show_default=shown, hide_input=hidden, err=True)


def _pick(label: str, options: list[Json], before: object) -> str:
    """By its value, or else by its number."""
    values: list[str] = [option["value"] for option in options]
    for number, option in enumerate(options, 1):
        click.echo(f"  {number}. {printable(option['label'] or option['value'])}", err=True)
    default = str(values.index(str(before)) + 1) if before in values else "1"
    typed: str = click.prompt(label, default="", show_default=False, prompt_suffix=f" [{default}]: ", err=True).strip()
    if typed in values:
        return typed
    return {str(number): value for number, value in enumerate(values, 1)}.get(typed or default, typed)


def _text_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_FILE_BYTES + 1)  # the hub refuses one that is too large
    except OSError as error:
        raise Refusal(Cause.INVALID_FILE, f"{path}: {error.strerror}") from None
    except ValueError:
        raise Refusal(Cause.INVALID_FILE, f"{path} is not text saved as UTF-8") from None
