"""Devices that have joined a room since its goals were activated. Only the owner's word lets a goal move one."""

from collections.abc import Iterator, Sequence

from hub.actors import OWNER, Actor
from hub.control.authoring import setup
from hub.control.goals.goals import find_goal, summary
from hub.control.hub import Hub
from hub.control.results.goals import AcceptedOffer, OfferInfo
from hub.errors import Cause, Refusal
from hub.goals.compiler import compile_goal, movable_ids
from hub.goals.files import ParsedGoal, as_written, parse_goal
from hub.goals.membership import newcomers
from hub.heart.goal_index import ActiveGoal
from hub.words import listing


def offers(hub: Hub) -> Iterator[OfferInfo]:
    for id, goal in sorted(hub.heart.goals.items()):
        if offered := _offered(hub, goal):
            labels = listing([hub.layout.label(entity_id) for entity_id in offered])
            text = f"{labels} {'have' if offered[1:] else 'has'} joined a room of the goal {id}."
            yield {"goal": id, "devices": [hub.layout.name(entity_id) for entity_id in offered], "text": text}


async def accept(hub: Hub, name: str, devices: Sequence[str] | None = None, *, actor: Actor = OWNER) -> AcceptedOffer:
    """Let the goal move what it is offered. With `devices`, only if the offer is still for just those."""
    async with hub.changing_goals:
        history = await setup.load_versions(hub)
        goal = find_goal(hub, name)
        offered = [hub.layout.name(id) for id in _offered(hub, goal)]
        if not offered:
            raise Refusal(Cause.CONFLICT, f"no device is offered to {goal.id}")
        if devices is not None and set(devices) != set(offered):
            raise Refusal(Cause.CONFLICT, f"the offer to {goal.id} has changed, and is now for {listing(offered, 20)}")
        setup.rebind_one(hub, _draft(goal), history, actor)
        hub.heart.catch_up([goal.id])
        result: AcceptedOffer = {**summary(hub, hub.heart.goals[goal.id]), "accepted": offered}
        await hub.store.save()
    return result


def _offered(hub: Hub, goal: ActiveGoal) -> list[str]:
    """Return the entities that the goal would gain if its text were activated again now."""
    activation = goal.activation
    if not activation.file or goal.status.status.final or not newcomers(activation.goal, activation.source, hub.layout):
        return []
    try:
        fresh = compile_goal(_draft(goal), activation.goal.version, hub.layout, hub.registry)
    except Refusal:
        return []  # something else that it names is away, and it cannot be activated until that is back
    return [id for id in movable_ids(fresh) if id not in movable_ids(activation.goal)]


def _draft(goal: ActiveGoal) -> ParsedGoal:
    """Parse the goal from the text that is active, whatever its file says by now."""
    activation = goal.activation
    return parse_goal(goal.id, as_written(activation.source), activation.file)
