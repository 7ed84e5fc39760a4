"""What all commands share: `--dir`, `--json`, asking the hub, and how a refusal ends."""

import contextlib
import importlib
import json
import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hub import places
from hub.errors import Cause, Refusal
from hub.words import printable

Json = dict[str, Any]
ANSWER_SECONDS = 300.0
MAX_DETAILS = 40
_MODULES = (
    "access", "alerts", "assistants", "autonomy", "backups", "change", "devices", "discovery", "display", "energy",
    "flows", "goals", "household", "learning", "model", "people", "plans", "records", "state", "system",
)  # fmt: skip


class _JsonText(click.ParamType[Any]):
    name = "JSON"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return json.loads(value)
        except (ValueError, RecursionError) as error:
            self.fail(f"this is not JSON: {error}", param, ctx)


JSON = _JsonText()


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.meta[option.name or ""] = value


def _shared_options() -> list[click.Option]:
    folder = click.Path(file_okay=False, path_type=Path)
    keep: dict[str, Any] = {"expose_value": False, "callback": _remember}
    return [
        click.Option(
            ["--dir"], type=folder, help="The hub's directory. Default: ENGINE_DIR, else the usual place.", **keep
        ),
        click.Option(["--json"], is_flag=True, help="Print JSON, for scripts.", **keep),
    ]


class _Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _shared_options()


class CommandGroup(click.Group):
    command_class = _Command
    group_class = type

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _shared_options()

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            details = refusal.details[:MAX_DETAILS]
            more = len(refusal.details) - MAX_DETAILS
            for detail in (*details, *([f"and {more} more"] if more > 0 else [])):
                click.echo(f"engine: {refusal.cause.name}: {printable(detail)}", err=True)
            raise click.exceptions.Exit(refusal.cause) from None


class _Root(CommandGroup):
    """Commands are loaded as far as needed: those in `hubs`, such as `run`; the hub's others; then the plugins'."""

    group_class = CommandGroup  # type: ignore[assignment]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.commands:
            _load_own_commands()
        return super().get_command(ctx, cmd_name) or _of_plugins().get(cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        _load_own_commands()
        return sorted({*self.commands, *_of_plugins()})


def _load_own_commands() -> None:
    """Each module adds its commands to `engine` when it is imported."""
    for name in _MODULES:
        importlib.import_module(f"hub.cli.{name}")


def _of_plugins() -> dict[str, click.Group]:
    from hub.cli.plugin_commands import groups

    return groups()


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="engine-hub")
def engine() -> None:
    """A home hub that keeps goals."""


def hub_dir() -> Path:
    if given := click.get_current_context().meta.get("dir") or os.environ.get("ENGINE_DIR"):
        return Path(given).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("engine-hub")


def wants_json() -> bool:
    return "json" in click.get_current_context().meta


def ask(operation: str, /, **arguments: object) -> Json:
    directory = hub_dir()
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(ANSWER_SECONDS)
        try:
            places.connect(client, places.state_dir(directory))
        except PermissionError:
            raise Refusal(Cause.NOT_PERMITTED, f"the hub in {directory} belongs to another user") from None
        except OSError:
            raise Refusal(Cause.NO_HUB, f"no hub is running in {directory}; start one with: engine run") from None
        try:
            with contextlib.suppress(BrokenPipeError):  # a request that is too large is answered before its end
                client.sendall(json.dumps({"operation": operation, "arguments": arguments}).encode() + b"\n")
            with client.makefile("rb") as reader:
                answer = json.loads(reader.readline())
        except (OSError, ValueError):
            raise Refusal(Cause.NO_HUB, f"the hub in {directory} gave no answer") from None
    if "crash" in answer:
        raise click.ClickException(f"the hub failed at this, and its log says more: {printable(answer['crash'])}")
    if "cause" in answer:
        raise Refusal(Cause(answer["cause"]), *answer["details"])
    return dict(answer["result"])


def show(result: Json, for_people: Callable[[Json], None]) -> None:
    if wants_json():
        click.echo(json.dumps(result, indent=2))
    else:
        for_people(result)
