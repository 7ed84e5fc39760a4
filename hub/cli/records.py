"""Looking back: why, history and the journal."""

import contextlib
import json
from datetime import datetime

import click

from hub.cli.base import Json, ask, engine, show, wants_json
from hub.cli.output import say, table, when
from hub.words import printable, spell

_TIMES = '03:12, "yesterday 03:12", "2026-12-09 03:12", or 2h for that long ago'


@engine.command()
@click.argument("name")
@click.option("--at", metavar="TIME", help=f"As {_TIMES}.")
def why(name: str, at: str | None) -> None:
    """Explain a goal or a device: readings, permission, command and result."""
    show(ask("why", name=name, at=at), lambda result: say(result["text"]))


@engine.command()
@click.argument("name")
@click.option("--since", metavar="TIME", default="24h", show_default=True, help=f"As {_TIMES}.")
@click.option("--until", metavar="TIME", default="now", show_default=True)
@click.option("--csv", is_flag=True, help="Print CSV.")
def history(name: str, since: str, until: str, csv: bool) -> None:
    """Show what a reading, or those of a device or goal, have been."""

    def for_people(result: Json) -> None:
        rows = (
            (point["at"], each["name"], spell(point["value"], each["unit"]), _range(point))
            for each in result["series"]
            for point in each["points"]
        )
        in_order = sorted(rows, key=lambda row: datetime.fromisoformat(row[0]))  # within a second, as they came
        shown = ((when(at), *cells) for at, *cells in in_order)
        table(("Time", "Reading", "Value", "Range"), shown, empty="Nothing changed in that time.")
        for each in (each for each in result["series"] if each["truncated"]):
            say(f"Only the last {len(each['points'])} points of {each['name']} are shown; --until gives earlier ones.")

    if csv:
        for line in ask("history.csv", name=name, since=since, until=until)["csv"].split("\r\n")[:-1]:
            click.echo(printable(line))
    else:
        show(ask("history", name=name, since=since, until=until), for_people)


def _range(point: Json) -> str:
    if "gap_until" in point:
        return f"a gap: the hub recorded nothing until {when(point['gap_until'])}"
    if "left_out" in point:
        return f"after {point['left_out']} changes that were not kept"
    return "" if point["low"] is None else f"{spell(point['low'])} to {spell(point['high'])}"


@engine.command()
@click.option("--lines", "-n", type=click.IntRange(0), default=50, show_default=True, help="How many entries.")
@click.option("--follow", "-f", is_flag=True, help="Go on printing entries as they come.")
@click.option("--verify", is_flag=True, help="Check the journal's hash chain instead.")
def log(lines: int, follow: bool, verify: bool) -> None:
    """Print the journal. With --json, an entry to a line."""
    if verify:
        show(
            ask("log.verify"), lambda end: say(f"The chain is whole: {end['entries']} entries, ending in {end['hash']}")
        )
        return
    news = ask("log", limit=lines)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            for entry in news["entries"]:
                click.echo(json.dumps(entry) if wants_json() else printable(f"{when(entry['at'])}  {entry['text']}"))
            if not follow:
                return
            news = ask("log", limit=1000, after=news["last"], wait=True)
