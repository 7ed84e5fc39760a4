"""Standing alerts: listing and acknowledging them, and a test message."""

import difflib
from collections.abc import Iterator, Mapping, Sequence

from engine_sdk import GoalSpecV2, Milestone
from hub.actors import OWNER, Actor
from hub.control.hub import Hub
from hub.control.results.goals import AcknowledgedAlerts, AlertInfo, AlertList, SentMessage
from hub.errors import Cause, Refusal
from hub.goals.alert_text import unbound_names
from hub.goals.binding import Binder
from hub.goals.compiler import is_momentary
from hub.goals.files import ParsedGoal
from hub.goals.recipients import speech_of
from hub.heart.alert_state import Alert
from hub.plugins.catalog import InstalledPlugin
from hub.settings import Settings
from hub.words import fold, listing, slug, suggestion
from hub.world.people import is_about_a_person


async def alerts(hub: Hub, acknowledged: bool = False) -> AlertList:
    """List the alerts that stand, urgent and recent ones first.

    With `acknowledged`, also list acknowledged ones whose guard still holds.
    """
    found = [
        (id, alert) for id, alert in hub.heart.alerts.alerts.items() if alert.stands or (acknowledged and alert.holds)
    ]
    found.sort(key=lambda pair: (not pair[1].stands, not pair[1].urgent, -pair[1].last_at, pair[0]))
    return {"alerts": [_shown(hub, id, alert) for id, alert in found]}


async def acknowledge(
    hub: Hub, names: Sequence[str] = (), all: bool = False, *, actor: Actor = OWNER
) -> AcknowledgedAlerts:
    """`names` are goals, and may be left out while only one alert stands. It ends no latch."""
    hub.heart.catch_up()
    raised = [alert["goal"] for alert in (await alerts(hub))["alerts"]]
    if not (names or all) and len(raised) > 1:
        raise Refusal(Cause.INVALID_VALUE, f"say which alert, or all; {listing(raised, 10)} stand")
    chosen = raised if all or not names else list(dict.fromkeys(map(fold, names)))
    for name in chosen:
        if name not in raised:
            raise Refusal(Cause.UNKNOWN_NAME, f"no alert stands for {name!r}{suggestion(name, raised)}")
    done = []
    for name in chosen:
        hub.journal.did(actor, f"acknowledged the alert of {name}", name)
        done.append(_shown(hub, name, hub.heart.acknowledge(name, actor)))
    await hub.store.save()
    return {"acknowledged": done}


async def send_test(hub: Hub, to: str | None = None) -> SentMessage:
    """Send a test message to the house's topic, or to a person's."""
    if not any(hosted.plugin.lifecycle_observers for hosted in hub.registry.plugins.values()):
        raise Refusal(
            Cause.CONFLICT, "notifications are off; turn them on under More on the page, or see engine flows list"
        )
    people = [slug(to)] if to else []
    hub.journal.announce(Milestone.ALERT, "This is a test from your hub.", to=people, test=True)
    return {"to": people}


def _shown(hub: Hub, goal_id: str, alert: Alert) -> AlertInfo:
    return {
        "id": goal_id,
        "goal": goal_id,
        "text": alert.whole_text,
        "urgent": alert.urgent,
        "count": alert.count,
        "first_at": hub.moment(alert.first_at),
        "last_at": hub.moment(alert.last_at),
        "holds": alert.holds,
        "over": alert.over,
        "acknowledged_by": alert.acknowledged_by,
    }


def alert_warnings(hub: Hub, parsed: ParsedGoal, goal: GoalSpecV2) -> Iterator[str]:
    """Yield a preview's warnings of what a goal's message will do. A new, unknown recipient is refused."""
    if goal.alert is None:
        return
    if not goal.template_id:
        yield from unbound_names(goal.alert, Binder(hub.layout, parsed.area, device=parsed.device))
    if goal.repeat and is_momentary(goal.when, hub.layout) and not (goal.linger or goal.latch or goal.effect):
        yield "its guard is true only for an instant, so nothing is repeated; add linger or latch"
    tables = recipients(hub.host.catalog, hub.settings)
    addressed = [*(name for names in tables.values() for name in names), *hub.other_recipients]
    no_topic = f"no topic under {' or '.join(tables)}" if tables else "no topic"
    for name in (name for name in goal.people if name not in addressed):
        declared = [name.split(".")[1] for name in hub.layout.declared_names.sensed if is_about_a_person(name)]
        if name in declared:
            yield f"{name} has {no_topic}, so it goes to the house's topic"
            continue
        nearest = suggestion(name, difflib.get_close_matches(name, [*declared, *addressed, *_speakers(hub)]))
        cause = f"{name} is no declared person or speaker, and has {no_topic}"
        active = hub.heart.goals.get(goal.id)
        if active is None or name not in active.activation.goal.people:
            raise Refusal(Cause.UNKNOWN_NAME, parsed.fault("to", f"{cause}{nearest}"))
        yield f"{cause}, so it goes to the house's topic{nearest}"


def recipients(catalog: Mapping[str, InstalledPlugin], settings: Settings) -> dict[str, list[str]]:
    """Who has an address of their own, by the table that says so. It counts while its plugin is off too."""
    keys = {name: installed.manifest.recipients_key for name, installed in catalog.items() if installed.manifest}
    tables = {f"[{name}.{key}]": settings.plugins.get(name, {}).get(key) for name, key in keys.items() if key}
    return {title: [*map(fold, table)] if isinstance(table, Mapping) else [] for title, table in tables.items()}


def _speakers(hub: Hub) -> list[str]:
    return [hub.layout.name(id) for id, entity in hub.layout.entities.items() if speech_of(entity, hub.registry)]
