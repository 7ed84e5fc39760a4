"""The goals that are being kept: showing, pausing, releasing and retiring them."""

from dataclasses import replace
from typing import cast

from hub.actors import OWNER, Actor
from hub.control.devices.readings import reading
from hub.control.goals import sentences, versions
from hub.control.hub import Hub
from hub.control.results.goals import (
    GoalDetails,
    GoalInfo,
    GoalList,
    GoalPermission,
    GoalState,
    ReleasedGoal,
    RetiredGoal,
)
from hub.errors import Cause, Refusal
from hub.goals.compiler import movable_ids
from hub.heart.goal_index import ActiveGoal
from hub.heart.record import Activation
from hub.words import fold, suggestion
from hub.world.names import AREA


def find_goal(hub: Hub, name: str) -> ActiveGoal:
    if active_goal := hub.heart.goals.get(fold(name)):
        return active_goal
    raise Refusal(Cause.UNKNOWN_NAME, f"{name[:80]!r} is not an active goal{suggestion(fold(name), hub.heart.goals)}")


def permission(hub: Hub, activation: Activation) -> GoalPermission:
    mandate = activation.mandate
    layout = hub.layout
    speakers = activation.goal.speakers
    names = (layout.name(id) if id in layout.entities else activation.names[id] for id in movable_ids(activation.goal))
    return {
        "may_move": list(names),
        "may_speak_on": [layout.name(id) if id in layout.entities else activation.names[id] for id in speakers],
        "allows": [*(["high_risk"] if mandate.limits.get("allow_high_risk") else []), *mandate.privacy],
        "expires": hub.moment(mandate.valid_until) if mandate.valid_until else None,
    }


def state_of(hub: Hub, active_goal: ActiveGoal) -> GoalState:
    return cast(GoalState, {"id": active_goal.id, **hub.shown(active_goal.status)})


def summary(hub: Hub, active_goal: ActiveGoal, *, in_words: bool = True) -> GoalInfo:
    activation = active_goal.activation
    shown: GoalInfo = {
        **state_of(hub, active_goal),
        "version": activation.goal.version,
        "priority": activation.goal.priority,
        "protective": active_goal.protection.protective,
        "paused": activation.paused,
        "latched": active_goal.record.guard.latched,
        **permission(hub, activation),
    }
    return {**shown, **sentences.told(hub, active_goal)} if in_words else shown


async def goals(hub: Hub, in_words: bool = True) -> GoalList:
    """List the goals. Without `in_words`, each goal's `title` and `sentence` are left out, which is quicker."""
    listed = [summary(hub, active_goal, in_words=False) for _, active_goal in sorted(hub.heart.goals.items())]
    if in_words:
        await sentences.for_each(hub, listed)
    return {"goals": listed}


async def show(hub: Hub, name: str) -> GoalDetails:
    past = await hub.store.get(versions.KIND, fold(name), versions.Versions)
    active_goal = find_goal(hub, name)
    activation = active_goal.activation
    derived = (key for key in active_goal.scope.visible if key[0].startswith(AREA))
    return {
        **summary(hub, active_goal),
        "purpose": sentences.purpose_of(hub, active_goal),
        "file": activation.file,
        "source": activation.source,
        "activated_at": hub.moment(activation.activated_at),
        "readings": [reading(hub, key) for key in (*derived, *active_goal.scope.inputs)],
        "holds": [
            {"device": hub.layout.name(id), "until": hub.moment(hub.clock.wall_at(until))}
            for id, until in hub.heart.holds(active_goal).items()
        ],
        "versions": [
            {"version": version.number, "activated_at": hub.moment(version.activated_at), "source": version.source}
            for version in (past.kept if past else ())
        ],
    }


async def pause(hub: Hub, name: str, *, actor: Actor = OWNER) -> GoalInfo:
    """Pause a goal. Its runs end, unless another goal wants them."""
    return await _set_paused(hub, name, True, actor)


async def resume(hub: Hub, name: str, *, actor: Actor = OWNER) -> GoalInfo:
    return await _set_paused(hub, name, False, actor)


async def release(hub: Hub, name: str, *, actor: Actor = OWNER) -> ReleasedGoal:
    """End its holds, and let it try again what it had given up. Its latch ends too, unless its guard still holds."""
    active_goal = find_goal(hub, name)
    if hub.heart.release(active_goal.id):
        return {**await _done(hub, active_goal.id, f"released {active_goal.id}", actor), "remark": None}
    when = active_goal.activation.goal.when
    stays = f"stays latched, because {when.text if when else 'its guard'} still holds"
    shown = await _done(hub, active_goal.id, f"tried to release {active_goal.id}, which {stays}", actor)
    return {**shown, "remark": f"{active_goal.id} {stays}."}


async def retire(hub: Hub, name: str, *, actor: Actor = OWNER) -> RetiredGoal:
    """Retire a goal. Its runs end, unless another goal wants them; its other devices are left as they are."""
    async with hub.changing_goals:
        active_goal = find_goal(hub, name)
        devices = hub.commands.devices
        running = [id for id in movable_ids(active_goal.activation.goal) if id in devices and devices[id].duty.running]
        ending = retire_now(hub, active_goal.id, actor)
        hub.heart.share_thresholds()
        await hub.store.save()
    stopping = [id for id in ending if all(claim.rests for claim in hub.commands.claims.on(id))]
    return {
        "id": active_goal.id,
        "stopping": [hub.layout.name(id) for id in stopping],
        "left_running": [hub.layout.name(id) for id in running if id not in stopping],
    }


def retire_now(hub: Hub, goal_id: str, actor: Actor) -> list[str]:
    hub.journal.did(actor, f"retired {goal_id}", goal_id)
    hub.commands.budgets.forget(goal_id)
    return hub.heart.retire(goal_id)


async def _set_paused(hub: Hub, name: str, paused: bool, actor: Actor) -> GoalInfo:
    async with hub.changing_goals:
        active_goal = find_goal(hub, name)
        if active_goal.activation.paused == paused:
            return summary(hub, active_goal)
        hub.heart.catch_up([active_goal.id])
        hub.heart.keep(replace(active_goal.activation, paused=paused), active_goal.record)
        return await _done(hub, active_goal.id, f"{'paused' if paused else 'resumed'} {active_goal.id}", actor)


async def _done(hub: Hub, goal_id: str, deed: str, actor: Actor) -> GoalInfo:
    hub.journal.did(actor, deed, goal_id)
    hub.heart.catch_up([goal_id])
    result = summary(hub, hub.heart.goals[goal_id])
    await hub.store.save()
    return result
