"""The hub as a whole: status, mode, clock, approvals and plugins."""

import json

import click

from hub.cli.base import Json, ask, engine, show
from hub.cli.output import field, say, table, when


@engine.command()
def status() -> None:
    """Show the mode, and how each goal stands."""

    def for_people(result: Json) -> None:
        say(f"Mode: {result['mode']}")
        print_pause(result)
        for alert in result["alerts"]:
            say(f"{'Urgent alert' if alert['urgent'] else 'Alert'} of {alert['goal']}: {alert['text']}")
        for problem in result["problems"]:
            say(f"Problem: {problem}")
        for offer in result["offers"]:
            say(f"Offered: {offer['text']} To accept, run: engine goals accept {offer['goal']}")
        rows = ((goal["id"], goal["status"], goal["sentence"]) for goal in result["goals"])
        table(
            ("Goal", "Status", "How it stands"),
            rows,
            empty="No goal is active. Activate some with: engine setup --activate",
        )

    show(ask("status"), for_people)


def print_pause(result: Json) -> None:
    if result["paused"]:
        until = f" until {when(result['paused_until'])}" if result["paused_until"] else ""
        say(f"Everyday goals are paused{until}.")
    if result["protection_off"]:
        say(f"Protection that is off: {', '.join(result['protection_off'])}.")


@engine.command()
@click.argument("duration", nargs=-1)
def pause(duration: tuple[str, ...]) -> None:
    """Stop everyday goals, for a time such as 2h or until `engine resume`. What protects the house goes on."""
    show(ask("pause", duration=" ".join(duration) if duration else None), print_pause)


@engine.command()
def resume() -> None:
    """Let everyday goals go on after a pause."""

    def for_people(result: Json) -> None:
        if result["mode"] in ("paused", "observe"):
            say(
                f"The hub is still in the mode {result['mode']}. To let goals act, run: engine autonomy mode supervised"
            )
        else:
            say("Everyday goals go on.")
        print_pause(result)

    show(ask("resume"), for_people)


@engine.command()
@click.argument("time", required=False)
def clock(time: str | None) -> None:
    """Show the hub's time, or set it where the machine does not know it."""

    def for_people(result: Json) -> None:
        say(f"{when(result['time'])} {result['timezone']}{'' if result['trusted'] else ' (not set)'}")

    show(ask("clock", time=time), for_people)


@engine.group()
def approvals() -> None:
    """Requests that wait for the owner."""


@approvals.command("list")
def list_approvals() -> None:
    """List the requests that wait."""
    result = ask("approvals.list")
    rows = (
        (approval["id"], approval["goal"], when(approval["asked_at"]), approval["text"])
        for approval in result["approvals"]
    )
    show(result, lambda _: table(("Id", "Goal", "Asked", "Request"), rows, empty="Nothing waits for approval."))


@approvals.command()
@click.argument("id")
def approve(id: str) -> None:
    """Allow one request, if its goal still wants it."""
    show(ask("approvals.approve", id=id), lambda result: say(f"Approved: {result['text']}."))


@approvals.command()
@click.argument("id")
def reject(id: str) -> None:
    """Refuse one request."""
    show(ask("approvals.reject", id=id), lambda result: say(f"Rejected: {result['text']}."))


@engine.group()
def plugins() -> None:
    """The installed plugins."""


@plugins.command("list")
def list_plugins() -> None:
    """List the plugins, and how they fare."""
    result = ask("plugins.list")
    rows = (
        (plugin["name"], plugin["id"], plugin["version"], plugin["state"], plugin["problem"] or plugin["description"])
        for plugin in result["plugins"]
    )
    show(result, lambda _: table(("Name", "Id", "Version", "State", "About"), rows, empty="No plugin is installed."))


@plugins.command()
@click.argument("name")
@click.option("--python", metavar="PATH", help="The Python to use, if the plugin needs a newer one than the hub's.")
def install(name: str, python: str | None) -> None:
    """Install the libraries of a plugin that has an environment of its own."""
    from hub.plugins.process.environment import install_libraries

    folder = install_libraries(name, python)
    text = f"Installed in {folder}. A hub that waits for it starts it within a minute; restart one that runs it."
    show({"name": name, "folder": str(folder)}, lambda _: say(text))


@plugins.command()
@click.argument("name")
def enable(name: str) -> None:
    """Turn a plugin on."""
    _change(name, {"enabled": True})


@plugins.command()
@click.argument("name")
def disable(name: str) -> None:
    """Turn a plugin off. Its settings stay."""
    _change(name, {"enabled": False})


@plugins.command()
@click.argument("name")
def arm(name: str) -> None:
    """Let a plugin that needs arming send commands, on a hub that runs as a service."""
    show(ask("plugins.arm", name=name, armed=True), lambda plugin: say(f"{plugin['title']} is armed."))


@plugins.command()
@click.argument("name")
def disarm(name: str) -> None:
    """Take its arming away, so that it sends no commands."""
    show(ask("plugins.arm", name=name, armed=False), lambda plugin: say(f"{plugin['title']} is disarmed."))


@plugins.command("set")
@click.argument("name")
@click.argument("settings", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--unset", metavar="KEY", multiple=True, help="Remove a key.")
def set_keys(name: str, settings: tuple[str, ...], unset: tuple[str, ...]) -> None:
    """Change a plugin's settings, in engine.toml and at once. A VALUE is written as there, or is plain text."""
    if not (settings or unset) or not all("=" in setting for setting in settings):
        raise click.UsageError("give KEY=VALUE, or --unset KEY")
    pairs = (setting.partition("=") for setting in settings)
    _change(name, dict.fromkeys(unset) | {key: _as_toml(value) for key, _, value in pairs})


def _as_toml(typed: str) -> object:
    import tomllib

    try:
        return json.loads(json.dumps(tomllib.loads(f"value = {typed}")["value"], default=str))
    except (tomllib.TOMLDecodeError, RecursionError):
        return typed


def _change(name: str, changes: Json) -> None:
    def for_people(plugin: Json) -> None:
        say(f"The plugin {plugin['name']} is {plugin['state']}{': ' + plugin['problem'] if plugin['problem'] else '.'}")

    show(ask("plugins.set", name=name, changes=changes), for_people)


@plugins.command()
@click.argument("name")
@click.option("--share", metavar="NAME", multiple=True, help="A device, part, scene.NAME or house.NAME to tick.")
@click.option("--withhold", metavar="NAME", multiple=True, help="One to untick.")
@click.option("--access", type=click.Choice(["none", "read", "command"], case_sensitive=False), help="What it may do.")
def grant(name: str, share: tuple[str, ...], withhold: tuple[str, ...], access: str | None) -> None:
    """Show or change what a plugin may read and command."""

    def for_people(result: Json) -> None:
        may = {"none": "do nothing with", "read": "read", "command": "read and command"}[result["access"]]
        say(f"{result['title']} may {may} what is shared.")
        cautions = {"opens": "a lock or gate, or can work one", "sensitive": "can tell who is home", None: ""}
        rows = (
            (part["name"], "yes" if part["shared"] else "no", cautions[part["caution"]]) for part in result["parts"]
        )
        table(("Name", "Shared", "Caution"), rows, empty="The house has nothing to share yet.")

    if share or withhold or access:
        show(ask("grants.set", plugin=name, share=share, withhold=withhold, access=access), for_people)
    else:
        show(ask("grants.show", plugin=name), for_people)


@plugins.command()
@click.argument("id")
def inspect(id: str) -> None:
    """Show a plugin's manifest."""

    def for_people(result: Json) -> None:
        say(f"{result['name']}: {result['id']} {result['version']}, {result['state']}")
        field("problem", result["problem"])
        declared = {key: value for key, value in (result["manifest"] or {}).items() if value}
        say(json.dumps(declared, indent=2, ensure_ascii=False))

    show(ask("plugins.inspect", name=id), for_people)
