"""How a person wants the page."""

import click

from hub.cli.base import Json, ask, engine, show
from hub.cli.output import say


@engine.command()
@click.option("--user", help="Whose display; the owner's if left out.")
@click.option("--temperature", type=click.Choice(["C", "F"], case_sensitive=False), help="The scale on the page.")
@click.option("--clock", type=click.Choice(["24", "12"]), help="The hours of the clock on the page.")
@click.option("--favourite", "add", multiple=True, metavar="DEVICE", help="Put a device on Home.")
@click.option("--no-favourite", "remove", multiple=True, metavar="DEVICE", help="Take one off it.")
def display(
    user: str | None, temperature: str | None, clock: str | None, add: tuple[str, ...], remove: tuple[str, ...]
) -> None:
    """Show or set a person's favourites, °C or °F, and clock."""
    if temperature or clock or add or remove:
        result = ask("display.set", user=user, temperature=temperature, clock=clock, add=add, remove=remove)
    else:
        result = ask("display.show", user=user)
    show(result, _print)


def _print(result: Json) -> None:
    say(f"{result['user']} sees °{result['temperature']} and a {result['clock']}-hour clock.")
    say(f"Favourites: {', '.join(result['favourites']) or 'none'}")
