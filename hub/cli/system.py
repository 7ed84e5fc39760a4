"""The commands about the machine under the hub."""

import time
from dataclasses import asdict
from typing import IO

import click

from hub.cli.base import Json, ask, engine, hub_dir, show, wants_json
from hub.cli.output import say
from hub.errors import Cause, Refusal

INSTALL_SECONDS = 3600


@engine.command()
def doctor() -> None:
    """Check the clock, disk, store, power, plugins and mDNS, and say what to do."""
    from hub.appliance.doctor import examine

    def for_people(result: Json) -> None:
        for each in result["checks"]:
            say(f"{each['check']:<10}{each['verdict']:<9}{each['found']}")
            if each["advice"]:
                say(f"{'':<19}{each['advice']}")

    try:
        plugins = {each["name"]: each for each in ask("plugins.list")["plugins"]}
    except Refusal as refusal:
        if refusal.cause is not Cause.NO_HUB:
            raise
        plugins = None
    findings = examine(hub_dir(), plugins)
    show({"checks": [asdict(each) for each in findings]}, for_people)
    if failed := [each.check for each in findings if each.verdict == "failed"]:
        raise Refusal(Cause.UNHEALTHY, f"these checks failed: {', '.join(failed)}")


@engine.command()
@click.argument("file", type=click.File("rb"), required=False)
def update(file: IO[bytes] | None) -> None:
    """Install a signed update on the appliance, and restart. With no FILE, tell how the last one went."""
    from hub.appliance import updates

    def for_people(result: Json) -> None:
        say(f"Version {result['version']} is running.")
        if result["update"]:
            say(result["update"]["text"])

    version = updates.running_version()
    if file:
        with updates.receiving() as take:
            while piece := file.read(2**20):
                take(piece)
        if not wants_json():
            say("Checking and installing it. The hub keeps its goals meanwhile.")
    deadline = time.monotonic() + INSTALL_SECONDS
    while (last := updates.current_update()) and file and last.stage is updates.Stage.INSTALLING:
        if time.monotonic() > deadline:
            raise Refusal(Cause.NO_ANSWER, "the installation does not end; see: journalctl -u engine-update")
        time.sleep(1)
    if file and last and last.stage is updates.Stage.REFUSED:
        raise Refusal(Cause.INVALID_FILE, last.text)
    outcome = last and {"stage": last.stage, "version": last.version, "text": last.text}
    show({"version": version, "update": outcome}, for_people)
