"""Standing alerts."""

import click

from hub.cli.base import Json, ask, engine, show
from hub.cli.output import say, table, when


@engine.group()
def alerts() -> None:
    """The alerts that stand."""


@alerts.command("list")
@click.option("--acknowledged", is_flag=True, help="Also acknowledged ones whose guard still holds.")
def list_alerts(acknowledged: bool) -> None:
    """List the standing alerts, urgent ones first."""

    def for_people(result: Json) -> None:
        rows = (
            (alert["goal"], _state(alert), alert["count"], when(alert["last_at"]), alert["text"])
            for alert in result["alerts"]
        )
        table(("Goal", "State", "Count", "Last", "Alert"), rows, empty="No alert stands.")

    show(ask("alerts.list", acknowledged=acknowledged), for_people)


def _state(alert: Json) -> str:
    words = ["urgent"] * alert["urgent"] + ["holds" if alert["holds"] else "over" if alert["over"] else "not watched"]
    return ", ".join([*words, "acknowledged"] if alert["acknowledged_by"] else words)


@alerts.command()
@click.argument("goals", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Every standing alert.")
def ack(goals: tuple[str, ...], every: bool) -> None:
    """Acknowledge the alerts of these goals, which ends their repeats."""

    def for_people(result: Json) -> None:
        for alert in result["acknowledged"]:
            say(f"Acknowledged {alert['goal']}{', which still holds' if alert['holds'] else ''}: {alert['text']}")
        if not result["acknowledged"]:
            say("No alert stands.")

    show(ask("alerts.ack", names=goals, all=every), for_people)


@alerts.command("test")
@click.argument("person", required=False)
def send_test(person: str | None) -> None:
    """Send a test message to the house's topic, or to a person's."""
    show(ask("alerts.test", to=person), lambda _: say("A test message is on its way."))
