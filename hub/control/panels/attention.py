"""What is amiss with a device or a goal, so that someone should have a look."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from engine_sdk import ACTIVITY, AVAILABLE, JAMMED, EntityV1, ObservationV1
from hub.control.hub import Hub
from hub.heart.goal_index import ActiveGoal
from hub.heart.status import Status
from hub.words import slug

DANGERS = ("smoke", "carbon_monoxide", "gas", "moisture")
LOW_BATTERY = 10  # per cent
_TELLING = frozenset((*DANGERS, ACTIVITY, "battery"))


class AttentionItem(NamedTuple):
    kind: Literal["danger", "unreachable", "jammed", "battery"]
    device: str
    entity: str
    reading: str


def may_worry(seen: ObservationV1) -> bool:
    """Whether this change can begin or end a worry."""
    return seen.property in (AVAILABLE, ACTIVITY, "battery") or (
        seen.property in DANGERS and isinstance(seen.value, bool)
    )


def dangers_of(part: EntityV1) -> list[str]:
    """The readings by which it is a detector. A rain sensor reports moisture too, and rain is no danger."""
    names = [name for name in DANGERS if name in part.properties]
    if not names or part.diagnostic:
        return []
    is_rain = "rain" in slug(f"{part.name} {part.id.rpartition('/')[2]}").split("_")
    return [name for name in names if not (is_rain and name == "moisture")]


def worries(hub: Hub, devices: Iterable[str]) -> Iterator[AttentionItem]:
    """A detector that has gone off counts whether or not a goal watches it."""
    now = hub.clock.now()
    read = hub.world.read
    for device in devices:
        parts = hub.layout.parts(device)
        if parts and not is_reachable(hub, device):
            yield AttentionItem("unreachable", device, parts[0].id, AVAILABLE)
        for part in parts:
            if _TELLING.isdisjoint(part.properties):
                continue
            for name in dangers_of(part):
                if read((part.id, name), now).value is True:
                    yield AttentionItem("danger", device, part.id, name)
            if ACTIVITY in part.properties and read((part.id, ACTIVITY), now).value == JAMMED:
                yield AttentionItem("jammed", device, part.id, ACTIVITY)
            if "battery" in part.properties and _is_low(read((part.id, "battery"), now).value):
                yield AttentionItem("battery", device, part.id, "battery")


def is_reachable(hub: Hub, device: str) -> bool:
    """Return whether any main part is available. A setting that has never been reported says nothing about that."""
    parts = hub.layout.main_parts(device) or hub.layout.parts(device)
    now = hub.clock.now()
    return any(hub.world.read((part.id, AVAILABLE), now).value for part in parts)


def _is_low(battery: object) -> bool:
    return battery if isinstance(battery, bool) else isinstance(battery, int | float) and battery <= LOW_BATTERY


def is_troubled(goal: ActiveGoal) -> bool:
    return goal.record.guard.latched or goal.status.status in (Status.DEGRADED, Status.UNCERTAIN)


def goal_may_need_someone(hub: Hub, goal_id: str) -> bool:
    """Return whether the goal is gone, troubled or protective, or has an approval or an alert."""
    goal = hub.heart.goals.get(goal_id)
    if goal is None or is_troubled(goal) or goal.protection.protects:
        return True
    return bool(goal.record.approvals) or goal_id in hub.heart.alerts.alerts
