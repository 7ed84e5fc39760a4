"""Which goals may unlock a lock or open a gate unasked, and what can set those off."""

from hub.control.hub import Hub
from hub.heart.record import Activation
from hub.world.names import HOUSE
from hub.world.people import ANYONE_HOME, home_of
from hub.world.setters import SETTER


def opens_unasked(activation: Activation) -> bool:
    return bool(activation.mandate.limits.get("allow_high_risk"))


def triggers(hub: Hub) -> dict[str, str]:
    """By entity, a goal that opens unasked and reads that entity, directly or by way of other goals.

    A house value is listed as its setter.
    """
    found: dict[str, str] = {}
    waiting = [(goal, goal.id) for goal in hub.heart.goals.values() if opens_unasked(goal.activation)]
    while waiting:
        goal, opener = waiting.pop()
        for entity_id, name in goal.scope.inputs:
            for id in _behind(hub, name) if entity_id == HOUSE else [entity_id]:
                if id not in found:
                    found[id] = opener
                    waiting += ((hub.heart.goals[mover], opener) for mover in hub.heart.movers(id))
    return found


def _behind(hub: Hub, house_value: str) -> list[str]:
    """The entities by which it changes. Any switch can be a person's tracker."""
    people = (person for name, person in hub.people.people.items() if house_value in (home_of(name), ANYONE_HOME))
    return [SETTER + house_value, *(id for person in people for id, _ in person.readings.values())]
