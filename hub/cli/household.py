"""The house's values, and scenes."""

import click

from hub.cli.base import Json, ask, engine, show
from hub.cli.output import field, say, table, when
from hub.errors import Cause, Refusal
from hub.words import listing, slug, spell


@engine.command(context_settings={"ignore_unknown_options": True})  # a value may be below zero
@click.argument("name", required=False)
@click.argument("value", required=False)
@click.option("--remove", is_flag=True, help="Remove a flag that nothing names.")
def house(name: str | None, value: str | None, remove: bool) -> None:
    """Show the house's values and flags, or set one."""
    if name and name.startswith("-"):
        raise click.NoSuchOption(name)
    if remove and (name is None or value is not None):
        raise click.UsageError("--remove takes the name of one flag")
    if remove:
        result = ask("flags.remove", flag=name)
    elif value is not None:
        result = ask("flags.set", flag=name, value=value)
    else:
        result = ask("flags.list")
        if name is not None:
            name = slug(name.lower().removeprefix("house."))
            result = {"flags": {name: result["flags"].get(name, False)}}
    show(result, _print_values)


def _print_values(result: Json) -> None:
    about = {house_value["name"]: house_value for house_value in ask("values.list")["values"]}
    rows = (
        (name, spell(value, about.get(name, {}).get("unit")), _remark(about[name]) if name in about else "")
        for name, value in result["flags"].items()
    )
    table(("Name", "Value", "About"), rows, empty="No value is declared, no flag has been set, and no goal reads one.")
    if "warning" in result:
        say(f"Warning: {result['warning']}?")


def _remark(value: Json) -> str:
    if turn := value["next"]:
        return f"{spell(turn['value'], value['unit'])} from {when(turn['at'])}"
    if value["min"] is not None and value["max"] is not None:
        return f"{spell(value['min'])} to {spell(value['max'])}"
    return str(value["is"] or ", ".join(value["choices"]))


@engine.command()
@click.argument("words", nargs=-1, metavar="[NAME | save NAME DEVICES...]")
@click.option("--widen", is_flag=True, help="With save: the goals that name the scene may move its new devices too.")
def scene(words: tuple[str, ...], widen: bool) -> None:
    """List the scenes, set one as a person, or save one from how things are now."""
    match words:
        case () | ("list",):
            show(ask("scenes.list"), _print_scenes)
        case ("save", name, *devices) if devices:
            show(ask("scenes.save", name=name, devices=devices, widen=widen), _print_saved)
        case (name,) if name != "save":
            show(result := ask("scenes.set", name=name), _print_set)
            if failed := [outcome for outcome in result["results"] if outcome["result"] == "failed"]:
                raise Refusal(Cause[failed[0]["cause"]], *(outcome["text"] for outcome in failed))
        case _:
            raise click.UsageError("give one scene's name, or: save NAME DEVICES...")


def _print_scenes(result: Json) -> None:
    holds = {True: "yes", False: "no", None: "unknown"}
    rows = ((scene["name"], holds[scene["holds"]], listing(scene["devices"], 8)) for scene in result["scenes"])
    table(("Scene", "Holds", "Sets"), rows, empty="No scene is declared. Make one: engine scene save NAME DEVICES...")


def _print_set(result: Json) -> None:
    for outcome in result["results"]:
        if outcome["result"] != "failed":
            say(outcome["text"])


def _print_saved(result: Json) -> None:
    say(f"scene.{result['name']} is saved in {result['file']}.")
    field("set", result["set"])
    for goal in result["goals"]:
        field("goal", f"{goal['id']} follows it, and may move {listing(goal['may_move'], 20) or 'nothing'}")
