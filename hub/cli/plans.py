"""What the goals that plan ahead mean to do, and what that will cost."""

from collections.abc import Iterator, Sequence

import click

from hub.cli.base import Json, ask, engine, show
from hub.cli.output import say, table, when


@engine.command()
@click.argument("goal", required=False)
def plan(goal: str | None) -> None:
    """Show when each load will run, and the cost."""
    show(ask("plans.list", name=goal), _for_people)


def _for_people(result: Json) -> None:
    if not result["plans"]:
        say("No goal plans ahead.")
    for index, plan in enumerate(result["plans"]):
        say(f"{chr(10) if index else ''}{plan['goal']}: {plan['remark']}")
        if plan["held_back"]:
            say(plan["held_back"])
        runs = sorted(_runs(plan["periods"]), key=lambda run: run[0]["start"])
        rows = [(when(run[0]["start"])[:16], when(run[-1]["end"])[11:16], run[0]["label"], *_sums(run)) for run in runs]
        total = [("", "", "in all", f"{plan['kwh']:.2f}", "", _money(plan["cost"], 2))] if len(rows) > 1 else []
        table(("From", "To", "What", "kWh", "Price", "Cost"), rows + total, empty="Nothing is planned.")


def _runs(periods: Sequence[Json]) -> Iterator[list[Json]]:
    """Periods in which one thing goes on without a break, in one direction, and is priced or is not."""
    run: list[Json] = []
    for period in (period for period in periods if period["label"]):
        if run and (_kind(run[-1]) != _kind(period) or run[-1]["end"] != period["start"]):
            yield run
            run = []
        run.append(period)
    if run:
        yield run


def _kind(period: Json) -> tuple[str, bool, bool]:
    return period["label"], period["watts"] > 0, period["price"] is None


def _sums(run: Sequence[Json]) -> tuple[str, str, str]:
    kwh = sum(period["kwh"] for period in run)
    cost = None if run[0]["price"] is None else sum(period["kwh"] * period["price"] for period in run)
    return f"{kwh:.2f}", _money(cost / kwh if cost is not None and kwh else None, 4), _money(cost, 2)


def _money(amount: float | None, decimals: int) -> str:
    return "unknown" if amount is None else f"{amount:.{decimals}f}"
