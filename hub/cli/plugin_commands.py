"""A command for each operation that an installed plugin declares: `barn.feed` is `engine barn feed`."""

import contextlib
import functools
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from engine_sdk.flow_specs import OperationSpec
from hub.cli.base import JSON, CommandGroup, Json, ask, show, wants_json
from hub.cli.items import print_items
from hub.plugins.catalog import installed_plugins

LOOK_EVERY = 0.25
FIRST_SHOWN = 20
_TYPES: Mapping[str, click.ParamType[Any]] = {"string": click.STRING, "integer": click.INT, "number": click.FLOAT}


@functools.cache
def groups() -> dict[str, click.Group]:
    found: dict[str, click.Group] = {}
    for manifest in filter(None, (installed.manifest for installed in installed_plugins().values())):
        for spec in manifest.operations:
            first, _, last = spec.id.replace("_", "-").partition(".")
            group = found.setdefault(first, CommandGroup(first, help=manifest.description))
            if (word := spec.command or last) not in group.commands:
                group.command(word, help=spec.description, params=_parameters(spec))(_callback(spec))
            if spec.default and group.callback is None:
                _make_default(group, spec)
    return found


def _make_default(group: click.Group, spec: OperationSpec) -> None:
    def perform_if_alone() -> None:
        if click.get_current_context().invoked_subcommand is None:
            _callback(spec)()

    group.callback = perform_if_alone
    group.invoke_without_command = True
    group.no_args_is_help = False
    group.subcommand_metavar = "[COMMAND] [ARGS]..."


def _parameters(spec: OperationSpec) -> list[click.Parameter]:
    properties = spec.arguments.get("properties", {})
    required = spec.arguments.get("required", ())
    parameters: list[click.Parameter] = [click.Argument([name], type=_type(properties[name])) for name in required]
    for name, schema in properties.items():
        option = f"--{name.replace('_', '-')}"
        about = schema.get("description")
        if name in required or (spec.follow and name == "after"):
            continue
        if schema.get("type") == "boolean":
            parameters.append(click.Option([f"{option}/--no-{option[2:]}"], default=None, help=about))
        else:
            parameters.append(click.Option([option], type=_type(schema), help=about))
    if spec.follow:
        parameters.append(click.Option(["--count"], type=click.IntRange(1), help="Stop after this many."))
    return parameters


def _type(schema: Mapping[str, Any]) -> click.ParamType[Any]:
    if schema.get("format") == "path":
        return click.Path(path_type=Path, readable=False)
    if schema.get("type") == "boolean":
        return click.BOOL
    return _TYPES.get(str(schema.get("type", "string")), JSON)


def _callback(spec: OperationSpec) -> Any:
    names = {name.lower().replace("-", "_"): name for name in spec.arguments.get("properties", ())}

    def perform(**given: object) -> None:
        count = given.pop("count") if spec.follow else None
        arguments = {
            names[key]: str(value.absolute()) if isinstance(value, Path) else value for key, value in given.items()
        }
        if spec.follow:
            _follow(spec, arguments, count)
            return
        result = ask("flows.call", operation=spec.id, arguments=arguments)
        if result["then"]:
            result = ask("flows.call", **result["then"])
        show(result["data"], lambda _: print_items(result["items"]))

    return perform


def _follow(spec: OperationSpec, arguments: Json, count: object) -> None:
    """Until Ctrl-C. With --json, one object to a line."""
    printed = 0
    after = None
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            result = ask("flows.call", operation=spec.id, arguments=arguments | {"after": after})
            news = list(zip(result["data"][spec.follow], result["items"], strict=False))
            for entry, item in news[-FIRST_SHOWN:] if after is None else news:
                if wants_json():
                    click.echo(json.dumps(entry))
                else:
                    print_items([item])
                after = entry["number"]
                printed = printed + 1
                if printed == count:
                    return
            after = after or 0
            time.sleep(LOOK_EVERY)
