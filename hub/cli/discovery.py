"""What is on the network, and adopting it."""

import sys
from typing import IO

import click

from hub.cli.base import Json, ask, engine, show
from hub.cli.output import say, table
from hub.errors import Cause, Refusal
from hub.words import fold, listing, suggestion

MAX_KEY_FILE = 4100


@engine.group(invoke_without_command=True)
@click.pass_context
def discover(context: click.Context) -> None:
    """List what is on the network, and what of it is adopted."""
    if context.invoked_subcommand is None:
        show(ask("discovery.list"), _print_network)


def _print_network(network: Json) -> None:
    new = [device for device in network["found"] if not device["adopted_as"]]
    rows = (
        (
            device["name"],
            device["kind"],
            device["label"],
            device["address"],
            device["advice"] or f"engine discover adopt {device['name']}",
        )
        for device in new
    )
    why = f": {network['problem']}" if network["problem"] else ""
    empty = f"Nothing new is announced{why}. An address can be typed: engine discover adopt ADDRESS --as KIND"
    table(("Found", "Kind", "Calls itself", "Address", "Next"), rows, empty=empty)
    if network["adopted"]:
        say()
        adopted = (
            (device["name"], device["plugin"], device["address"], device["state"], _remark(device))
            for device in network["adopted"]
        )
        table(("Adopted", "Kind", "Address", "State", "Remark"), adopted, empty="")


def _remark(adopted: Json) -> str:
    lacks = adopted["permit"] and adopted["permit"]["lacks"]
    return str(adopted["problem"] or (f"It is only watched: writing needs {listing(lacks)}." if lacks else ""))


@discover.command()
@click.argument("what")
@click.option("--as", "kind", help="What is at a typed address: its plugin, as engine plugins list names it.")
@click.option(
    "--key-file", type=click.File(encoding="utf-8-sig"), help="Its key, token or password; - is standard input."
)
def adopt(what: str, kind: str | None, key_file: IO[str] | None) -> None:
    """Adopt something by its listed name or its address. Do it again to give it a new key."""
    network = ask("discovery.list")
    listed = [
        device for device in (*network["adopted"], *network["found"]) if kind is None or device["plugin"] == fold(kind)
    ]
    named = [
        device for device in listed if fold(what) == fold(device["name"]) or what in (device["address"], _host(device))
    ]
    if named and not named[0]["plugin"]:
        raise Refusal(Cause.INVALID_VALUE, f"{what} cannot be adopted. {named[0]['advice']}")
    if not named and kind is None:
        nearest = suggestion(what, (device["name"] for device in listed))
        raise Refusal(Cause.UNKNOWN_NAME, f"{what[:80]!r} is not listed{nearest}. For an address, add --as KIND")
    thing = (
        {key: _only(what, named)[key] for key in ("plugin", "address")} if named else {"plugin": kind, "address": what}
    )
    try:
        adopted = ask("discovery.adopt", **thing, secret=_read(key_file) if key_file else None)
    except Refusal as refusal:
        if refusal.cause is not Cause.NOT_PERMITTED or key_file:
            raise
        if not sys.stdin.isatty():
            raise Refusal(refusal.cause, f"{refusal} Then give it with --key-file.") from None
        say(str(refusal))
        adopted = ask("discovery.adopt", **thing, secret=click.prompt("Paste it here", hide_input=True))
    show(adopted, lambda _: say(f"Adopted {adopted['name']}, at {adopted['address']}. {_remark(adopted)}".strip()))


def _host(listed: Json) -> str:
    return str(listed["address"].rpartition(":")[0])


def _only(what: str, named: list[Json]) -> Json:
    """What is adopted comes first, so that no announcement under its name is sent its new key."""
    rivals = [device for device in named if ("state" in device) == ("state" in named[0])]
    if len(rivals) > 1:
        places = listing([f"{rival['address']} --as {rival['plugin']}" for rival in rivals if rival["plugin"]])
        raise Refusal(Cause.CONFLICT, f"{what[:80]!r} fits several; name one of {places}")
    return named[0]


def _read(file: IO[str]) -> str:
    try:
        return file.read(MAX_KEY_FILE).strip("\r\n")
    except ValueError:
        raise Refusal(Cause.INVALID_FILE, "the key file must be saved as UTF-8") from None


@discover.command()
@click.argument("name")
def forget(name: str) -> None:
    """Stop using something that was adopted, and delete the key that the hub stored for it."""
    result = ask("discovery.forget", **_adopted_as(name))
    show(result, lambda _: say(f"Forgot {result['name']}."))


@discover.command()
@click.argument("name")
@click.argument("address")
def confirm(name: str, address: str) -> None:
    """Confirm that something adopted has moved to this address, so that its key may be sent there."""
    moved = ask("discovery.confirm", **_adopted_as(name), address=address)
    show(moved, lambda _: say(f"{moved['name']} is now at {moved['address']}. {_remark(moved)}".strip()))


def _adopted_as(name: str) -> Json:
    adopted = ask("discovery.list")["adopted"]
    named = [
        device
        for device in adopted
        if fold(name) in (fold(device["name"]), fold(f"{device['plugin']}.{device['name']}"))
    ]
    if not named:
        nearest = suggestion(name, (device["name"] for device in adopted))
        raise Refusal(Cause.UNKNOWN_NAME, f"nothing adopted is called {name[:80]!r}{nearest}")
    if len(named) > 1:
        raise Refusal(
            Cause.CONFLICT, f"name one of {listing([device['plugin'] + '.' + device['name'] for device in named])}"
        )
    return {"plugin": named[0]["plugin"], "name": named[0]["name"]}


@discover.command()
@click.argument("plugin")
@click.argument("allow", metavar="[DEVICE]...", nargs=-1)
def permit(plugin: str, allow: tuple[str, ...]) -> None:
    """Name all the devices and areas behind another hub that may be commanded. With none, it is only watched."""
    adopted = ask("discovery.permit", plugin=fold(plugin), mode="act" if allow else "observe", allow=allow)
    show(adopted, lambda _: say(_remark(adopted) or f"The hub may command {listing(adopted['permit']['allow'])}."))
