"""How far the hub may act by itself: the mode, enrollments, proposals and open attempts."""

import json
from typing import Any

import click

from hub.cli.base import JSON, Json, ask, engine, show
from hub.cli.output import field, say, table, when
from hub.cli.state import print_pause

_MODES = click.Choice(["observe", "supervised", "delegated", "paused"], case_sensitive=False)
_ROUTES = click.Choice(["deterministic", "executive", "specialist", "hybrid"], case_sensitive=False)
_PRIVACY = click.Choice(["public", "local", "sensitive", "camera"], case_sensitive=False)
_RISKS = click.Choice(["read_only", "low", "medium", "high"], case_sensitive=False)


@engine.group()
def autonomy() -> None:
    """How far the hub may act by itself."""


@autonomy.command()
@click.argument("mode", type=_MODES, required=False)
def mode(mode: str | None) -> None:
    """Show or set the mode. Observe sends nothing, and paused only ends what the hub had running."""
    _set_mode(mode)


def _set_mode(name: str | None) -> None:
    def for_people(result: Json) -> None:
        say(result["mode"])
        if name:
            print_pause(result)
            field("still on", ", ".join(result["left_running"]))

    show(ask("mode", name=name), for_people)


@autonomy.command()
def status() -> None:
    """Show the mode, the enrollments, and the proposals that wait."""

    def for_people(result: Json) -> None:
        say(f"Mode: {result['mode']} (epoch {result['epoch']})")
        _print_enrollments(result)
        field("waiting", result["pending"] and f"proposal {', '.join(result['pending'])}")

    show(ask("autonomy.status"), for_people)


@engine.group()
def yolo() -> None:
    """Other words for the modes delegated and paused. They enroll nothing."""


yolo.add_command(status)


@yolo.command()
def enable() -> None:
    """Set the mode delegated."""
    _set_mode("delegated")


@yolo.command("disable")
def disable_yolo() -> None:
    """Set the mode paused."""
    _set_mode("paused")


@autonomy.command()
@click.option("--plugin", required=True, help="The plugin that has the strategy.")
@click.option("--strategy", required=True)
@click.option("--target", "targets", multiple=True)
@click.option("--entity", "entities", multiple=True, help="An id or a name.")
@click.option("--capability", "capabilities", multiple=True, help="A capability family.")
@click.option("--template", "templates", multiple=True)
@click.option("--context-plugin", "context_plugins", multiple=True, help="Another plugin that it may read.")
@click.option("--privacy", multiple=True, type=_PRIVACY)
@click.option("--cognition-route", type=_ROUTES, help="Default: the strategy's own.")
@click.option("--risk-ceiling", type=_RISKS, default="low", help="read_only or low.")
@click.option("--limits", type=JSON, help="A JSON object.")
@click.option("--budget", type=JSON, help="A JSON object: actions_per_hour, brain_calls_per_day.")
@click.option("--expires-hours", default=24.0, show_default=True)
@click.option("--control-existing-goals", is_flag=True, help="It may move what your goals move, and yields to them.")
@click.option("--instantiate-goal-templates", is_flag=True, help="It may make goals from its templates.")
@click.option("--promote-proven-routines", is_flag=True, help="Routines on its entities need no approval.")
def enroll(**given: Any) -> None:
    """Give one strategy an exact permission. The options before --cognition-route can be repeated."""
    show(ask("autonomy.enroll", **given), _print_enrollment)


def _print_enrollment(enrollment: Json) -> None:
    strategy = f"{enrollment['strategy_id']} of {enrollment['plugin_id']}"
    say(f"Enrollment {enrollment['id']} (revision {enrollment['revision']}): {strategy}")
    field("permission", enrollment["permission"])
    for label, key in ("entities", "entity_ids"), ("templates", "goal_template_ids"), ("context", "context_plugin_ids"):
        field(label, ", ".join(enrollment[key]))
    field("limits", enrollment["limits"] and json.dumps(enrollment["limits"]))
    field("budget", json.dumps(enrollment["budget"]))
    field("now", enrollment["reason"])


def _print_enrollments(result: Json) -> None:
    rows = (
        (enrollment["id"], enrollment["strategy_id"], when(enrollment["expires_at"]), enrollment["reason"])
        for enrollment in result["enrollments"]
    )
    table(("Id", "Strategy", "Expires", "Now"), rows, empty="No strategy is enrolled.")


@autonomy.command("list")
def list_enrollments() -> None:
    """List the enrollments."""
    show(ask("enrollments.list"), _print_enrollments)


@autonomy.command()
@click.argument("id")
def inspect(id: str) -> None:
    """Show an enrollment."""
    show(ask("enrollments.inspect", id=id), _print_enrollment)


@autonomy.command()
@click.argument("id")
def disable(id: str) -> None:
    """End an enrollment, and the goal that it made."""
    show(ask("enrollments.disable", id=id), lambda result: say(f"Enrollment {result['id']} is disabled."))


@autonomy.command("shadow-report")
def shadow_report() -> None:
    """Show how often a shadow's effect came about, beside three simple guesses."""
    result = ask("shadow.show")
    rows = (
        (
            score["enrollment"],
            score["strategy"],
            score["open"],
            score["closed"],
            *(x if x is None else f"{x:.0%}" for x in score["right"].values()),
        )
        for score in result["report"]
    )
    headings = ("Id", "Strategy", "Open", "Closed", "Right", "Do nothing", "Previous value", "Same hour")
    show(result, lambda _: table(headings, rows, empty="No strategy is enrolled."))


@autonomy.group()
def strategies() -> None:
    """The strategies that the running plugins offer."""


@strategies.command("list")
def list_strategies() -> None:
    """List the strategies."""
    result = ask("strategies.list")
    rows = ((strategy["id"], strategy["plugin"], strategy["description"]) for strategy in result["strategies"])
    show(result, lambda _: table(("Strategy", "Plugin", "About"), rows, empty="No running plugin has a strategy."))


@strategies.command("inspect")
@click.argument("id")
def inspect_strategy(id: str) -> None:
    """Show the most that a strategy can be given."""
    show(ask("strategies.inspect", id=id), lambda result: say(json.dumps(result, indent=2, ensure_ascii=False)))


@autonomy.group()
def proposals() -> None:
    """What the strategies have proposed."""


@proposals.command("list")
def list_proposals() -> None:
    """List the latest proposals."""
    result = ask("proposals.list")
    rows = (
        (proposal["id"], when(proposal["at"]), proposal["status"], proposal["text"]) for proposal in result["proposals"]
    )
    show(result, lambda _: table(("Id", "Made", "Status", "Proposal"), rows, empty="Nothing has been proposed."))


def _print_proposal(proposal: Json) -> None:
    say(f"Proposal {proposal['id']}, to {proposal['text']}, is {proposal['status']}.")
    field("reason", proposal["reason"])
    field("because", proposal["rationale"])
    field("evidence", proposal["evidence"])


@proposals.command("inspect")
@click.argument("id")
def inspect_proposal(id: str) -> None:
    """Show a proposal with its evidence."""
    show(ask("proposals.inspect", id=id), _print_proposal)


@proposals.command()
@click.argument("id")
def approve(id: str) -> None:
    """Carry a proposal out, if a fresh look still leads to it."""
    show(ask("proposals.approve", id=id), _print_proposal)


@proposals.command()
@click.argument("id")
@click.option("--reason", default="")
def reject(id: str, reason: str) -> None:
    """Turn a proposal down."""
    show(ask("proposals.reject", id=id, reason=reason), _print_proposal)


@autonomy.group()
def attempts() -> None:
    """Commands whose outcome is still open."""


@attempts.command("list")
def list_attempts() -> None:
    """List the open attempts."""
    result = ask("attempts.list")
    rows = (
        (attempt["id"], attempt["goal"], when(attempt["at"]), attempt["state"], attempt["text"])
        for attempt in result["attempts"]
    )
    show(result, lambda _: table(("Id", "Goal", "Sent", "State", "Command"), rows, empty="No attempt is open."))


@attempts.command()
@click.argument("id")
@click.option("--reason", default="")
def close(id: str, reason: str) -> None:
    """Close an attempt that no evidence settles. Nothing is sent again."""
    show(ask("attempts.close", id=id, reason=reason), lambda result: say(f"Closed as unknown: {result['text']}."))
