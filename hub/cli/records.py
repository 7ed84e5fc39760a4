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
@click.option("--not", "did_not", is_flag=True, help="Why did it not act? Shows which conditions held.")
def why(name: str, at: str | None, did_not: bool) -> None:
    """Explain a goal or a device: readings, permission, command and result."""
    show(ask("why.not" if did_not else "why", name=name, at=at), lambda result: say(result["text"]))


@engine.command()
@click.argument("name")
@click.option("--since", metavar="TIME", default="24h", show_default=True, help=f"As {_TIMES}.")
@click.option("--until", metavar="TIME", default="now", show_default=True)
@click.option("--csv", is_flag=True, help="Print CSV.")
@click.option("--summary", is_flag=True, help="Sum up a room or a device in everyday words.")
def history(name: str, since: str, until: str, csv: bool, summary: bool) -> None:
    """Show what a reading, or those of a room, device or goal, have been."""
    if csv and summary:
        raise click.UsageError("give --csv or --summary, not both")

    def for_people(result: Json) -> None:
        rows = (
            (point["at"], series["name"], spell(point["value"], series["unit"]), _range(point))
            for series in result["series"]
            for point in series["points"]
        )
        in_order = sorted(rows, key=lambda row: datetime.fromisoformat(row[0]))  # within a second, as they came
        shown = ((when(at), *cells) for at, *cells in in_order)
        table(("Time", "Reading", "Value", "Range"), shown, empty="Nothing changed in that time.")
        for series in result["series"]:
            if series["truncated"]:
                count = len(series["points"])
                say(f"Only the last {count} points of {series['name']} are shown; --until gives earlier ones.")

    if csv:
        for line in ask("history.csv", name=name, since=since, until=until)["csv"].split("\r\n")[:-1]:
            click.echo(printable(line))
    elif summary:
        show(ask("history.show", name=name, since=since, until=until), _summary)
    else:
        show(ask("history", name=name, since=since, until=until), for_people)


def _summary(result: Json) -> None:
    rows = ((reading["label"], reading["summary"]) for reading in result["readings"])
    table(("Reading", "In that time"), rows, empty="Nothing is recorded in that time.")
    for gap in result["gaps"]:
        say(f"The hub recorded nothing from {when(gap['since'])} to {when(gap['until'])}.")
    if result["more_readings"]:
        say(f"{result['more_readings']} more readings are left out; ask for each device by its name.")
    if result["changes"]:
        say(f"\n{result['earlier_changes']} earlier changes are left out." if result["earlier_changes"] else "")
        changes = ((when(change["at"]), change["label"], change["words"]) for change in reversed(result["changes"]))
        table(("Time", "Reading", "Became"), changes, empty="")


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
@click.option("--about", metavar="NAME", help="Only of this goal, room or device.")
@click.option("--kind", metavar="KIND", help="Only commands, by-hand, goals, messages, changes or notes.")
@click.option("--by", metavar="WHO", help="Only by this person or goal, by people or by the hub.")
@click.option("--search", metavar="WORDS", help="Only those with all of these words.")
@click.option("--since", metavar="TIME", help=f"As {_TIMES}.")
@click.option("--until", metavar="TIME")
def log(lines: int, follow: bool, verify: bool, **filters: str | None) -> None:
    """Print the journal. With --json, an entry to a line."""
    if verify:
        show(
            ask("log.verify"), lambda end: say(f"The chain is whole: {end['entries']} entries, ending in {end['hash']}")
        )
        return
    wanted = {key: value for key, value in filters.items() if value}
    news = part = ask("log", limit=lines, **wanted)
    while part["older"] and len(news["entries"]) < lines:  # a search goes a stretch at a time
        part = ask("log", limit=lines - len(news["entries"]), before=part["older"], **wanted)
        news["entries"][:0] = part["entries"]
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            for entry in news["entries"]:
                click.echo(json.dumps(entry) if wants_json() else printable(f"{when(entry['at'])}  {entry['text']}"))
            if not follow:
                return
            news = ask("log", limit=1000, after=news["last"], wait=True, **wanted)
