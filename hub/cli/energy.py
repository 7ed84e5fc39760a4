"""What the house used, and what that cost."""

import click

from hub.cli.base import Json, ask, engine, show
from hub.cli.output import say, table, when

_COUNTS = {"house": "the whole house", "device": "", "nothing": "not counted"}


@engine.command()
@click.option("--since", metavar="TIME", default="6d", help="The first day, as 2026-12-01 or 30d. A week by default.")
@click.option("--until", metavar="TIME", default="now", help="The last day.")
@click.option(
    "--count",
    type=(str, click.Choice(["house", "device", "nothing", "auto"])),
    metavar="DEVICE house|device|nothing|auto",
    help="Say what a device's meter measures.",
)
def energy(since: str, until: str, count: tuple[str, str] | None) -> None:
    """Show use and cost by day and by device."""
    if count:
        ask("energy.count_as", device=count[0], counts=count[1])
    show(ask("energy.show", since=since, until=until), _for_people)


def _for_people(result: Json) -> None:
    if not result["devices"]:
        say("No device reports power or energy.")
        return
    days = [*((day["date"], *_figures(day)) for day in result["days"]), ("in all", *_figures(result))]
    table(("Day", "kWh", "Cost"), days, empty="")
    say()
    rows = [(device["label"], *_figures(device), _remark(device)) for device in result["devices"]]
    rows += [("Everything else", *_figures(result["rest"]), "")] if result["rest"] else []
    table(("Device", "kWh", "Cost", ""), rows, empty="")
    if not result["whole_house"]:
        say("No meter measures the whole house, so the days add up these devices.")
    if result["unpriced_kwh"]:
        say(f"No price is known for {result['unpriced_kwh']:.2f} kWh, which the costs leave out.")
    if result["more_devices"]:
        say(f"{result['more_devices']} more meters are left out.")
    for gap in result["gaps"]:
        say(f"The hub recorded nothing from {when(gap['since'])} to {when(gap['until'])}.")


def _figures(use: Json) -> tuple[str, str]:
    return "" if use["kwh"] is None else f"{use['kwh']:.2f}", "" if use["cost"] is None else f"{use['cost']:.2f}"


def _remark(device: Json) -> str:
    return ", ".join(filter(None, (_COUNTS[device["counts"]], "estimated from its power" * device["estimated"])))
