"""Reviewed changes to a git repository. They need no hub, and load their code only when asked for."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hub.cli.base import Json, engine, hub_dir, show
from hub.cli.output import field, say
from hub.errors import Cause, Refusal
from hub.words import DAY, printable

if TYPE_CHECKING:
    from hub.changes.delivery import Work

_PATH = click.Path(path_type=Path, readable=False)
_timeout = click.option(
    "--timeout", type=click.IntRange(1, DAY), default=600, show_default=True, help="Give up after this many seconds."
)


def _contracted(command: Callable[..., None]) -> Callable[..., Any]:
    repo = click.option("--repo", type=_PATH, default=".", help="The repository's top folder. Default: this one.")
    return repo(click.argument("contract", type=_PATH)(command))


@engine.group()
def change() -> None:
    """Make a bounded change to a git repository, for review."""


@change.command()
@_contracted
def check(repo: Path, contract: Path) -> None:
    """Check a contract and its paths, and start nothing."""
    from hub.changes import protocol

    def for_people(result: Json) -> None:
        say(f"The contract {result['contract_id']} is valid.")
        field("may write", result["writable_paths"])
        field("may read", result["readable_paths"])
        field("warning", result["warnings"])

    show(protocol.check(repo, contract), for_people)


@change.command()
@_contracted
@click.argument("command", nargs=-1, required=True)
@_timeout
def deliver(repo: Path, contract: Path, command: tuple[str, ...], timeout: int) -> None:
    """Run a trusted command, given after --, in a worktree of its own, and print a receipt."""
    from hub.changes.delivery import running

    _deliver(repo, contract, running(command), timeout)


@change.command()
@_contracted
@_timeout
def attempt(repo: Path, contract: Path, timeout: int) -> None:
    """Let the model carry out the task in a worktree of its own, and print a receipt."""
    from hub.changes.attempt import attempting

    _deliver(repo, contract, attempting(hub_dir(), lambda line: click.echo(printable(line), err=True)), timeout)


@change.command()
def protocol() -> None:
    """Answer one JSON request on standard input, for an editor."""
    from hub.changes.protocol import MAX_REQUEST_BYTES, answer

    _conclude(answer(sys.stdin.buffer.read(MAX_REQUEST_BYTES + 1)))


@change.command()
def extension() -> None:
    """Print where the extension for the Pi coding agent is, for `pi install`."""
    from hub import changes

    path = str(Path(changes.__file__).with_name("pi"))
    show({"path": path}, lambda _: click.echo(path))


def _deliver(repo: Path, contract: Path, work: "Work", timeout: int) -> None:
    import asyncio

    from hub.changes import delivery

    _conclude(asdict(asyncio.run(delivery.deliver(repo, contract, work, timeout))))


def _conclude(result: Json) -> None:
    click.echo(json.dumps(result))
    if result["cause"]:
        raise Refusal(Cause[result["cause"]], *result["details"])
