"""The house: what is in it, and a person's own commands."""

import json

import click

from hub.cli.base import Json, ask, engine, show
from hub.cli.output import field, say, table
from hub.words import duration, spell


@engine.group()
def world() -> None:
    """What is true now."""


@world.command()
def observe() -> None:
    """Show every reading, with its grade and age."""
    result = ask("world.observe")
    holders = [*result["areas"], *sorted(result["entities"], key=lambda entity: entity["name"])]
    rows = (
        (
            holder["name"],
            holder.get("area"),
            name,
            seen["grade"].lower(),
            _age(seen),
            spell(seen["value"], seen["unit"]),
        )
        for holder in holders
        for name, seen in holder["observations"].items()
        if name != "available" or not seen["value"]
    )
    show(
        result, lambda _: table(("Name", "Area", "Property", "Grade", "Age", "Value"), rows, empty="Nothing is known.")
    )


def _age(seen: Json) -> str:
    return "never" if seen["age"] is None else duration(seen["age"])


@engine.group()
def devices() -> None:
    """The devices that the hub has found."""


def _print_devices(result: Json) -> None:
    rows = (
        (device["name"], device["called"], device["area_label"], ", ".join(device["types"]), _state(device))
        for device in result["devices"]
    )
    table(("Device", "Called", "Area", "Kind", "State"), rows, empty="No device has been found.")


def _state(device: Json) -> str:
    return str(device["state"]) if device["available"] else "unreachable"


@devices.command("list")
def list_devices() -> None:
    """List the devices by area."""
    show(ask("devices.list"), _print_devices)


@devices.command("show")
@click.argument("name")
def show_device(name: str) -> None:
    """Show a device's parts, readings, and what its integration knows."""

    def for_people(device: Json) -> None:
        say(f"{device['name']}{'' if device['available'] else ' (unreachable)'}")
        field("called", ", ".join(filter(None, (device["called"], device["model"]))))
        field("area", device["area"] and f"{device['area_label']} ({device['area']})")
        field("settings", [f"{key} = {_setting(value)}" for key, value in device["settings"].items()])
        field("goals", ", ".join(device["goals"]))
        for part in sorted(device["entities"], key=lambda part: part["diagnostic"]):
            say(f"\n{part['name']}: {part['type']}{'' if part['role'] == 'main' else ', ' + part['role']}")
            field("part", f"{part['part']} ({part['label']})")
            field("id", f"{part['id']}, in the target {part['target']}")
            field("origin", part["origin"])
            field("takes", ", ".join(part["families"]))
            field("accepts", [_accepted(name, facts) for name, facts in part["accepts"].items()])
            field("travels", "yes" if part["travels"] else "")
            field("read-only", ", ".join(part["opaque"]))
            seen = [_reading(name, observation) for name, observation in part["observations"].items()]
            field("readings", "never shown or stored" if part["role"] == "secret" else seen)
            field("details", part["details"] and json.dumps(part["details"], indent=2, ensure_ascii=False).split("\n"))

    show(ask("devices.show", name=name), for_people)


def _setting(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{part}: {role}" for part, role in value.items())
    return duration(value) if isinstance(value, float) else str(value)


def _accepted(name: str, facts: Json) -> str:
    span = "{:g} to {:g}".format(*facts["range"]) if "range" in facts else ""
    step = f"in steps of {facts['step']:g}" if "step" in facts else ""
    return " ".join(filter(None, (f"{name}:", span, step, ", ".join(facts.get("options", ())))))


def _reading(name: str, seen: Json) -> str:
    return f"{name} = {spell(seen['value'], seen['unit'])} ({seen['grade'].lower()}, {_age(seen)})"


@devices.command("set", context_settings={"ignore_unknown_options": True})  # so that -5 is a value
@click.argument("name")
@click.argument("words", nargs=-1, required=True)
def set_device(name: str, words: tuple[str, ...]) -> None:
    """Give your own command: set lamp on brightness=40, set hall.lights off."""
    show(ask("devices.set", name=name, words=words), lambda result: say("\n".join(_texts(result))))


def _texts(result: Json) -> list[str]:
    return [outcome["text"] for outcome in result["results"]]


@devices.command()
@click.argument("devices", nargs=-1, required=True)
@click.option("--area", help='Put the devices in this area; "" is none.')
@click.option("--name", help="Give the device this name. Its old one goes on working.")
def assign(devices: tuple[str, ...], area: str | None, name: str | None) -> None:
    """Give devices an area, or one device a name."""
    if area is None and name is None:
        raise click.UsageError("give --area or --name")
    show(ask("devices.assign", devices=devices, area=area, name=name), _print_devices)


@devices.command("role")
@click.argument("device")
@click.argument("part")
@click.argument("role")
def set_role(device: str, part: str, role: str) -> None:
    """Say what a part is: main, setting, diagnostic or secret. With auto, the hub decides again."""
    result = ask("devices.role", device=device, part=part, role=role)
    show(result, lambda _: say(f"{result['device']}.{result['part']} now has the role {result['role']}."))


@devices.command()
@click.argument("device")
def release(device: str) -> None:
    """Hand a device that a person has moved back to its goals."""
    result = ask("devices.release", name=device)
    told = "is back with its goals" if result["was_held"] else "was not on hold"
    show(result, lambda _: say(f"{result['device']} {told}."))


@engine.group()
def areas() -> None:
    """The rooms of the house."""


@areas.command("list")
def list_areas() -> None:
    """List the areas, with the name that a goal uses for each."""
    result = ask("areas.list")
    rows = ((area["name"], area["label"], ", ".join(area["devices"])) for area in result["areas"])
    show(result, lambda _: table(("Area", "Called", "Devices"), rows, empty="No device is in an area."))


@areas.command()
@click.argument("area")
@click.argument("name")
def rename(area: str, name: str) -> None:
    """Give an area another name. Its goals follow, and its old name goes on working."""
    result = ask("areas.rename", area=area, name=name)
    show(result, lambda _: say(f"The area is now {result['label']}. In a goal, write {result['name']}."))
