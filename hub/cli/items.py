"""Printing what a plugin gives to read."""

import itertools
import shlex
from collections.abc import Sequence

import click

from hub.cli.base import Json
from hub.cli.output import field, say
from hub.words import printable


def print_items(items: Sequence[Json]) -> None:
    for kind, group in itertools.groupby(items, lambda item: item["kind"]):
        if kind == "row":
            _print_rows(list(group))
            continue
        for item in group:
            if kind == "heading":
                say(": ".join(filter(None, (item["text"] or item["label"], item["status"]))))
            elif kind == "copy":
                field(f"{printable(item['label'])} ", item["text"])
            elif kind == "qr":
                _print_qr_code(item["text"])
            else:
                say("\n".join(filter(None, (item["label"], item["text"]))))


def command_for(flow: str, values: Json) -> str:
    return shlex.join(("engine", "flows", "run", flow, *(f"{name}={value}" for name, value in values.items())))


def _print_rows(rows: Sequence[Json]) -> None:
    label_width, status_width = (max(len(row[key]) for row in rows) for key in ("name", "status"))
    for row in rows:
        cells = (row["name"].ljust(label_width), row["status"].ljust(status_width), row["text"])
        click.echo("  " + "  ".join(map(printable, filter(None, cells))).rstrip())
        if row["flow"]:
            click.echo(f"    {printable(command_for(row['flow'], row['values']))}")
        elif row["grant"]:
            click.echo(f"    engine plugins grant {row['grant']}")


def _print_qr_code(text: str) -> None:
    import segno

    try:
        segno.make_qr(text).terminal(compact=True)
    except ValueError:  # too long for one
        say(text)
