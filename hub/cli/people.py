"""Who is home, and the secret URLs of phones."""

import click

from hub.cli.base import Json, ask, engine, show
from hub.cli.output import field, say, table, when

_WHERE = {True: "home", False: "away", None: "unknown"}


@engine.group(invoke_without_command=True)
@click.pass_context
def people(context: click.Context) -> None:
    """Show who is home, and what each tracker says."""
    if context.invoked_subcommand is None:
        show(ask("people.list"), _print_people)


@people.command()
@click.argument("name")
def url(name: str) -> None:
    """Print new secret URLs for a person's phone to call. They cannot be shown again, and end the earlier ones."""
    show(ask("presence_urls.create", name=name), _print_urls)


@people.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End a person's secret URLs at once."""
    show(ask("presence_urls.revoke", name=name), lambda result: say(f"The URLs of {result['name']} are revoked."))


def _print_people(result: Json) -> None:
    rows = (
        (person["name"], _where(person), "; ".join(map(_says, person["trackers"])) or "none")
        for person in result["people"]
    )
    table(("Person", "Is", "Trackers"), rows, empty="Nobody is declared. Put [person.NAME] in a goal file.")


def _where(person: Json) -> str:
    return f"home, away from {when(person['away_at'])}" if person["away_at"] else _WHERE[person["home"]]


def _says(tracker: Json) -> str:
    if tracker["home"] is None:
        return f"{tracker['name']}: no word"
    since = f" since {when(tracker['since'])}" if tracker["since"] else ""
    return f"{tracker['name']}: {_WHERE[tracker['home']]}{since}"


def _print_urls(result: Json) -> None:
    say(f"Have the phone of {result['name']} call these. They cannot be shown again.")
    field("arriving", result["home"])
    field("leaving", result["away"])
    if not result["reachable"]:
        say("Warning: only this machine can reach the hub. Set host under [web] in engine.toml.")
