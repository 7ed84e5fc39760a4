"""The commands about the machine under the hub."""

import contextlib
import time
from dataclasses import asdict
from typing import IO

import click

from hub.cli.base import Json, ask, engine, hub_dir, show, wants_json
from hub.cli.output import say
from hub.errors import Cause, Refusal

INSTALL_SECONDS = 3600
REOPEN_SECONDS = 60


@engine.command()
@click.option("--timezone", help="As Europe/Lisbon, or Lisbon.")
@click.option("--latitude", help="As 52.37 or '33.87 S'. An empty one, with no longitude, removes the place.")
@click.option("--longitude")
@click.option("--weather/--no-weather", default=None, help="Whether the place is sent to a weather service.")
def place(**given: str | bool | None) -> None:
    """Show or set the home's time zone and place."""

    def for_people(result: Json) -> None:
        where = "not set" if result["latitude"] is None else f"{result['latitude']}, {result['longitude']}"
        say(f"The time zone is {result['timezone']}, and the place is {where}.")
        say(f"The weather is {'on' if result['weather'] else 'off'}.")

    changes = {key: value for key, value in given.items() if value is not None}
    result = ask("place.set", **changes) if changes else ask("place.show")
    deadline = time.monotonic() + REOPEN_SECONDS
    while changes and time.monotonic() < deadline:  # so that the next command finds the hub, which opens anew
        with contextlib.suppress(Refusal):
            if ask("place.show") == result:
                break
        time.sleep(0.1)
    show(result, for_people)


@engine.command()
def doctor() -> None:
    """Check the clock, disk, store, power, plugins and mDNS, and say what to do."""
    from hub.appliance.doctor import examine

    def for_people(result: Json) -> None:
        for check in result["checks"]:
            say(f"{check['check']:<10}{check['verdict']:<9}{check['found']}")
            if check["advice"]:
                say(f"{'':<19}{check['advice']}")

    try:
        plugins = {plugin["name"]: plugin for plugin in ask("plugins.list")["plugins"]}
    except Refusal as refusal:
        if refusal.cause is not Cause.NO_HUB:
            raise
        plugins = None
    findings = examine(hub_dir(), plugins)
    show({"checks": [asdict(finding) for finding in findings]}, for_people)
    if failed := [finding.check for finding in findings if finding.verdict == "failed"]:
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
    while (last := updates.current_update()) and file and last.stage is updates.UpdateStage.INSTALLING:
        if time.monotonic() > deadline:
            raise Refusal(Cause.NO_ANSWER, "the installation does not end; see: journalctl -u engine-update")
        time.sleep(1)
    if file and last and last.stage is updates.UpdateStage.REFUSED:
        raise Refusal(Cause.INVALID_FILE, last.text)
    outcome = last and {"stage": last.stage, "version": last.version, "text": last.text}
    show({"version": version, "update": outcome}, for_people)
