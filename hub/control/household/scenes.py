"""The owner's operations on scenes: listing them, setting one, and saving one from how things are."""

import asyncio
from collections.abc import Iterator, Sequence

from engine_sdk import EntityV1, RiskClass, Value
from hub.actors import OWNER, Actor
from hub.brains.executive import direct_moves
from hub.commands.command import Command, CommandCause
from hub.commands.verdicts import unreachable
from hub.control.authoring import tables
from hub.control.devices.commands import carry_out
from hub.control.hub import Hub
from hub.control.results.devices import CommandResult
from hub.control.results.household import SavedScene, SceneInfo, SceneList, SceneOutcome
from hub.control.rights import THE_OWNER, Account
from hub.errors import Cause, Refusal
from hub.goals.aims import aims_of
from hub.goals.compiler import needed_for
from hub.goals.declarations import MAX_NAME_LENGTH, Declaration
from hub.goals.evaluation import Evaluation
from hub.goals.expansion import SCENE
from hub.goals.files import MAX_NAMES
from hub.goals.house_values import shown
from hub.words import listing, phrase, slug, spell, suggestion, titled
from hub.world.lookup import find_movable, no_main_part, path_of
from hub.world.names import HOUSE
from hub.world.scope import scope_of, snapshot_of


async def scenes(hub: Hub) -> SceneList:
    return {"scenes": [_described(hub, scene) for _, scene in sorted(hub.scenes.scenes.items())]}


async def set_scene(hub: Hub, name: str, *, account: Account = THE_OWNER) -> SceneOutcome:
    """Set a scene as the person would set each device, with no more rights. One failure does not stop the others."""
    actor = account.actor
    scene = hub.scenes.scenes.get(scene_name(name))
    if scene is None:
        raise Refusal(Cause.UNKNOWN_NAME, f"there is no scene {name[:80]!r}{suggestion(name, hub.scenes.scenes)}")
    if not hub.modes.mode.dispatches:
        raise Refusal(Cause.NOT_PERMITTED, f"the hub is in the mode {hub.modes.mode.name}, and sends nothing")
    evaluation = _evaluation(hub, scene)
    cause = CommandCause(f"{actor.label} set {scene.id}")
    assert scene.bound
    aims = aims_of(scene.bound, evaluation, scene.movable)
    moves = direct_moves(aims, evaluation.snapshot, scene.movable, hub.registry)
    commands = [Command(actor, move.entity_id, move.parameters, cause, move.capability_family) for move in moves]
    if not commands or any(
        account.may_send(hub, hub.layout.entities[command.entity_id], command.parameters) for command in commands
    ):
        hub.journal.did(actor, f"set {scene.id}")
    results = list(await asyncio.gather(*(_try(hub, scene, command, account) for command in commands)))
    for id in sorted(set(scene.movable) - {command.entity_id for command in commands}):
        if id not in hub.layout.entities or not hub.world.available(hub.layout.entities[id]):
            results.append(_failed(hub, id, Refusal(Cause.NO_ANSWER, unreachable(hub.layout.name(id)).text)))
    if refused := [result["device"] for result in results if result.get("cause") == Cause.NOT_PERMITTED.name]:
        hub.journal.did(actor, f"was not allowed to move {listing(refused, 20)} for {scene.id}")
    await hub.store.commit()
    return {**_described(hub, scene), "results": results}


async def save(hub: Hub, name: str, devices: Sequence[str], widen: bool = False, *, actor: Actor = OWNER) -> SavedScene:
    """Write the scene to its goal file and activate it, and nothing else in that file.

    `widen` agrees that the goals which name the scene may then move more than they did.
    """
    name = scene_name(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH or name in ("save", "list"):
        raise Refusal(Cause.INVALID_VALUE, f"{name!r} cannot be the name of a scene")
    if not 0 < len(devices) <= MAX_NAMES:
        raise Refusal(Cause.INVALID_VALUE, f"name from 1 to {MAX_NAMES} devices, groups or house values")
    parts = list(dict.fromkeys(part for device in devices for part in as_it_is(hub, device)))
    table = await tables.find(hub, SCENE, name)
    changes = {"set": parts[0] if len(parts) == 1 else parts}
    preview = await tables.preview(hub, table, changes)
    if not widen and (gains := [goal for goal in preview["goals"] if goal["gains"]]):
        wider = (f"the goal {goal['id']} could then also move {listing(goal['gains'], 20)}" for goal in gains)
        raise Refusal(Cause.NOT_PERMITTED, *wider, "nothing was saved; to agree to that, add --widen")
    done = await tables.save(hub, table, changes, actor)
    return {**_described(hub, hub.scenes.scenes[name]), "goals": done["goals"]}


def scene_name(typed: str) -> str:
    return slug(typed.strip().lower().removeprefix(f"{SCENE}."))


def _evaluation(hub: Hub, scene: Declaration) -> Evaluation:
    scope = scope_of(hub.world, needed_for([scene.bound] if scene.bound else []), ())
    return Evaluation(snapshot_of(hub.world, scope, scene.id, hub.clock.now(), hub.clock.wall()), {})


def _described(hub: Hub, scene: Declaration) -> SceneInfo:
    return {
        "name": scene.name,
        "label": titled(scene.name),
        "set": hub.layout.declared_names.conditions[scene.id].text,
        "holds": _evaluation(hub, scene).truth(scene.bound),
        "devices": [hub.layout.name(id) for id in scene.movable],
        "file": scene.file,
    }


async def _try(hub: Hub, scene: Declaration, command: Command, account: Account) -> CommandResult:
    entity = hub.layout.entities.get(command.entity_id)
    capability = entity and hub.registry.capability(entity, command.family)
    try:
        if capability and capability.risk(command.parameters) is RiskClass.HIGH and not scene.source.get("allow"):
            what = f"{hub.layout.name(command.entity_id)} to {phrase(command.parameters)}"
            raise Refusal(Cause.NOT_PERMITTED, f'setting {what} is high risk; the scene needs allow = ["high_risk"]')
        return await carry_out(hub, command, account)
    except Refusal as refusal:
        return _failed(hub, command.entity_id, refusal)


def _failed(hub: Hub, entity_id: str, refusal: Refusal) -> CommandResult:
    text = f"{'; '.join(refusal.details)}."
    return {"device": hub.layout.name(entity_id), "result": "failed", "cause": refusal.cause.name, "text": text}


def as_it_is(hub: Hub, typed: str) -> Iterator[str]:
    """A condition for each thing that the name stands for, which holds now."""
    path = path_of(typed)
    if len(path) == 2 and path[0] == HOUSE and path[1] in hub.world.flags:
        if ".".join(path) in hub.layout.declared_names.conditions:
            raise Refusal(Cause.INVALID_VALUE, f"{typed} follows from other readings, so a scene cannot set it")
        yield _says(".".join(path), shown(hub.world.flags[path[1]], hub.values.spec(path[1])))
        return
    entities = [entity for entity in find_movable(hub.layout, path) if hub.registry.capabilities(entity)]
    if not entities:
        raise Refusal(Cause.NOT_PERMITTED, no_main_part(hub.layout, path, hub.registry.capabilities))
    for entity in entities:
        name = hub.layout.name(entity.id)
        if not (state := _state_of(hub, entity)):
            raise Refusal(Cause.NO_ANSWER, f"nothing shows how {name} is now, so it cannot be saved in a scene")
        yield " and ".join(_says(f"{name}.{slug(key)}", value) for key, value in state.items())


def _state_of(hub: Hub, entity: EntityV1) -> dict[str, Value]:
    """What one command would have to say to bring it back here."""
    settable = (key for key, spec in entity.properties.items() if not spec.event and hub.registry.setter(entity, key))
    seen = {key: hub.world.read((entity.id, key), hub.clock.now()).value for key in settable}
    state: dict[str, Value] = {key: value for key, value in seen.items() if value is not None}
    handling = hub.commands.handling(entity)
    if resting := next(
        (capability for capability in hub.registry.capabilities(entity) if capability.rests(state)), None
    ):
        return dict(resting.rest)
    if handling.position in state:
        state.pop(handling.travels, None)
    for key in [key for key in handling.alternatives if key in state][1:]:
        del state[key]
    return state


def _says(reading: str, value: Value) -> str:
    if isinstance(value, bool):
        return reading if value else f"not {reading}"
    return f"{reading} == {value!r}" if isinstance(value, str) else f"{reading} == {spell(value)}"
