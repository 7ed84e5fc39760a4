"""From goal files to kept goals: a preview, and an activation that takes all of them or none."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from engine_sdk import GoalSpecV2, Milestone
from hub.actors import HUB, OWNER, Actor
from hub.authority.mandate import LEARNING, Mandate, exact_mandate
from hub.control.authoring import dependents, device_tables
from hub.control.authoring import replay as replaying
from hub.control.authoring.device_tables import Expanded
from hub.control.goals import sentences, versions
from hub.control.goals.alerts import alert_warnings
from hub.control.goals.goals import permission, retire_now
from hub.control.goals.versions import Versions
from hub.control.hub import Hub
from hub.control.results.authoring import GoalPreview, SetupResult
from hub.control.services.declarations import Revision
from hub.errors import Cause, Refusal
from hub.goals import rivalry
from hub.goals.aims import aims_of
from hub.goals.compiler import compile_goal, movable_ids, world_reads
from hub.goals.each_device import DeviceTable
from hub.goals.evaluation import Evaluation
from hub.goals.files import MAX_GOALS, ParsedGoal, goal_files, read_files
from hub.goals.levels import with_preferred
from hub.goals.remotes import doubts_about
from hub.heart.goal_index import ActiveGoal
from hub.heart.record import Activation, GoalRecord, just_after
from hub.sentences.labels import goal_title
from hub.store.chain import EntryKind
from hub.toml_file import TomlFile
from hub.words import listing, phrase

_GOALS_PER_TURN = 10  # then the goals that are being kept get their turn

Vet = Callable[[Sequence[Activation], Revision], Awaitable[None]]
"""Sees exactly what would be put in force, while no goal can change. It may refuse."""


@dataclass
class _GoalChange:
    """What activating one draft would do."""

    parsed: ParsedGoal
    change: Literal["new", "changed", "rebound", "unchanged"]
    activation: Activation
    offered: list[str] = field(default_factory=list)
    """Entities that its names now stand for, and that its mandate does not cover."""
    warnings: list[str] = field(default_factory=list)
    prepared: ActiveGoal | None = None
    prepared_at_revision: int = 0
    """The layout's revision for which `prepared` holds."""


async def setup(
    hub: Hub,
    files: Mapping[str, str] | None = None,
    activate: bool = False,
    prune: bool = False,
    rebind: bool = False,
    replay: str | None = None,
    remove: Sequence[str] = (),
    *,
    actor: Actor = OWNER,
) -> SetupResult:
    """`files` are texts by name. Without them it reads the hub's own goal files.

    `replay` is a span such as "7d". The new and changed goals are played against it, or all of the files given.
    `remove` names declarations, as `scene.evening`, that count as gone although their files are not given.
    """
    return await vetted_setup(hub, files, None, activate, prune, rebind, replay, remove, actor=actor)


async def vetted_setup(
    hub: Hub,
    files: Mapping[str, str] | None,
    vet: Vet | None,
    activate: bool = False,
    prune: bool = False,
    rebind: bool = False,
    replay: str | None = None,
    remove: Sequence[str] = (),
    *,
    actor: Actor = OWNER,
) -> SetupResult:
    if replay is not None and activate:
        raise Refusal(Cause.INVALID_VALUE, "a replay activates nothing; read it first, and then activate")
    since = None if replay is None else replaying.start_of(hub, replay)
    given = (
        goal_files(hub.directory) if files is None else [TomlFile(*name_and_text) for name_and_text in files.items()]
    )
    parsed_goals, declared = read_files(given)
    async with _changing_goals(hub):
        history = await load_versions(hub)
        revision = hub.declarations.revise(declared, files, prune, remove)
        expanded = await _expand(hub, parsed_goals, revision)
        named = {parsed.id for parsed in expanded.parsed_goals}
        absent = [active_goal for id, active_goal in hub.heart.goals.items() if id not in named]
        written = (active_goal for active_goal in absent if active_goal.activation.file)
        gone = sorted(
            active_goal.id for active_goal in written if files is None or active_goal.activation.file in files
        )
        staying = {
            active_goal.id: active_goal.activation for active_goal in absent if not (prune and active_goal.id in gone)
        }
        if prune and revision.gone:
            sources = {id: activation.source for id, activation in staying.items()} | {
                parsed.id: parsed.source for parsed in parsed_goals
            }
            dependents.refuse_loss(revision, sources)
        anew = dependents.to_bind_anew(hub, revision, expanded.parsed_goals, gone if prune else ())
        parsed_goals = [*expanded.parsed_goals, *(parsed for id, parsed in anew.items() if id not in named)]
        dependents.refuse_bulk(revision, parsed_goals)
        plans = await _plan_all(hub, parsed_goals, history, hub.heart.goals if rebind else anew, revision)
        others = [activation.goal for id, activation in staying.items() if id not in anew]
        declarations = hub.declarations.previews(revision)
        warnings = [*expanded.warnings, *_rivalries(hub, plans, others)]
        warnings += dependents.likely_slips(hub, revision, [plan.activation for plan in plans])
        previews = []
        for count, plan in enumerate(plans, 1):
            with hub.declarations.supposing(revision.declared_names):
                previews.append(_preview(hub, plan))
            await _give_way(count)
        changes = [plan for plan in plans if plan.change != "unchanged"]
        if activate:
            await _prepare_all(hub, changes, revision)
        if vet:
            await vet([plan.activation for plan in plans], revision)
        if activate:
            _keep_tables(hub, expanded, device_tables.absent(hub, expanded, files) if prune else [])
            hub.declarations.activate(revision, actor)
            _activate(hub, changes, gone if prune else [], history, actor)
            hub.tidy_setters()
            await hub.store.save()
    result: SetupResult = {
        "activated": activate,
        "goals": previews,
        "declarations": declarations,
        "gone": [*gone, *revision.gone],
        "pruned": prune,
        "warnings": warnings,
    }
    if since is not None:
        chosen = [plan.activation for plan in plans if files is not None or plan.change != "unchanged"]
        result["replay"] = await replaying.replay(hub, chosen, revision, since)
    return result


@contextlib.asynccontextmanager
async def _changing_goals(hub: Hub) -> AsyncIterator[None]:
    async with hub.changing_goals:
        try:
            yield
        finally:
            hub.tidy_setters()


async def load_versions(hub: Hub) -> Mapping[str, Versions]:
    return await hub.store.load(versions.KIND, Versions)


def rebind_one(hub: Hub, parsed: ParsedGoal, history: Mapping[str, Versions], actor: Actor) -> None:
    """Take an active goal's names as they are now. The caller holds `changing_goals`, and saves."""
    plan = _plan(hub, parsed, history.get(parsed.id, Versions()).next_number, rebind=True)
    others = [active_goal.activation.goal for id, active_goal in hub.heart.goals.items() if id != parsed.id]
    list(_rivalries(hub, [plan], others))  # it refuses a contradiction
    _activate(hub, [plan], [], history, actor)


def add_goals(
    hub: Hub, parsed_goals: Sequence[ParsedGoal], valid_until: float | None, history: Mapping[str, Versions]
) -> bool:
    """Activate new goals that move nothing, if all can be. The caller holds `changing_goals`, and commits."""
    numbers = (history.get(parsed.id, Versions()).next_number for parsed in parsed_goals)
    try:
        plans = [
            _GoalChange(parsed, "new", _bind(hub, parsed, number, valid_until))
            for parsed, number in zip(parsed_goals, numbers, strict=True)
        ]
    except Refusal:
        return False
    if len(hub.heart.goals) + len(plans) > MAX_GOALS:
        return False
    _activate(hub, plans, [], history, HUB)
    return True


async def _expand(hub: Hub, parsed_goals: Sequence[ParsedGoal], revision: Revision) -> Expanded:
    expanded = Expanded()
    for parsed in parsed_goals:
        await expanded.add(hub, parsed, revision)
    expanded.refuse_namesakes()
    return expanded


def _keep_tables(hub: Hub, expanded: Expanded, removed: Sequence[str]) -> None:
    tables: dict[str, DeviceTable | None] = dict.fromkeys(removed)
    for name, (parsed, covered) in expanded.tables.items():
        old = hub.device_tables.get(name)
        valid_until = old.valid_until if old and old.source == parsed.source else _expiry(hub, parsed)
        tables[name] = DeviceTable(parsed.source, parsed.file.name, valid_until, covered)
    for name, table in tables.items():
        device_tables.keep(hub, name, table)


async def _give_way(count: int) -> None:
    if count % _GOALS_PER_TURN == 0:
        await asyncio.sleep(0)


async def _plan_all(
    hub: Hub,
    parsed_goals: Sequence[ParsedGoal],
    history: Mapping[str, Versions],
    rebind: Collection[str],
    revision: Revision,
) -> list[_GoalChange]:
    plans: list[_GoalChange] = []
    refusals: list[Refusal] = []
    for count, parsed in enumerate(parsed_goals, 1):
        try:
            with hub.declarations.supposing(revision.declared_names):
                plans.append(_plan(hub, parsed, history.get(parsed.id, Versions()).next_number, parsed.id in rebind))
        except Refusal as refusal:
            refusals.append(refusal)
        await _give_way(count)
    if refusals:
        raise Refusal(refusals[0].cause, *(detail for refusal in refusals for detail in refusal.details))
    return plans


def _plan(hub: Hub, parsed: ParsedGoal, version: int, rebind: bool) -> _GoalChange:
    active_goal = hub.heart.goals.get(parsed.id)
    if parsed.id.startswith(("routine_", "enrollment_")):
        raise Refusal(
            Cause.CONFLICT, parsed.fault(None, "names that start like this are the hub's own; choose another")
        )
    version = (
        max(version, active_goal.activation.goal.version + 1) if active_goal else version
    )  # learning makes versions too
    if active_goal is None or active_goal.activation.source != parsed.source:
        activation = _bind(hub, parsed, version, _expiry(hub, parsed))
        paused = bool(active_goal and active_goal.activation.paused)
        return _GoalChange(parsed, "changed" if active_goal else "new", replace(activation, paused=paused))
    old = active_goal.activation
    try:
        fresh = _bind(hub, parsed, version, old.mandate.valid_until)
    except Refusal as refusal:
        if rebind:
            raise
        return _GoalChange(parsed, "unchanged", old, warnings=list(refusal.details))
    fresh = replace(fresh, goal=replace(fresh.goal, infers_direction=old.goal.infers_direction))
    # The same text has another alert only in a goal from format 1, which was stored with `{area}` filled in.
    same_goal = replace(fresh.goal, version=old.goal.version, alert=old.goal.alert) == (old.written or old.goal)
    # What an upgrade has added to a family is granted only by a rebind, and is no cause for a warning.
    contracts = fresh.mandate.contracts if rebind or active_goal.mandate_fault else old.mandate.contracts
    if same_goal and replace(fresh.mandate, id=old.mandate.id, contracts=contracts) == old.mandate:
        return _GoalChange(parsed, "unchanged", old)
    if rebind:
        fresh = replace(fresh, paused=old.paused, preferred=old.preferred, written=old.written and fresh.goal)
        return _GoalChange(parsed, "rebound", replace(fresh, goal=with_preferred(fresh.goal, old.preferred)))
    offered = [id for id in movable_ids(fresh.goal) if id not in movable_ids(old.goal)]
    advice = "its names stand for other things than when it was activated; --rebind takes them as they are now"
    return _GoalChange(parsed, "unchanged", old, offered, [] if offered else [advice])


def _bind(hub: Hub, parsed: ParsedGoal, version: int, valid_until: float | None) -> Activation:
    goal = compile_goal(parsed, version, hub.layout, hub.registry)
    read = (entity_id for entity_id, _ in world_reads(goal))
    names = {id: hub.layout.name(id) for id in (*read, *movable_ids(goal), *goal.speakers)}
    mandate = _mandate(hub, goal, parsed, valid_until)
    return Activation(goal, mandate, parsed.source, parsed.file.name, names, hub.clock.wall())


def _mandate(hub: Hub, goal: GoalSpecV2, parsed: ParsedGoal, valid_until: float | None) -> Mandate:
    entities = [hub.layout.entities[id] for id in (*movable_ids(goal), *goal.speakers)]
    mandate = exact_mandate(f"{goal.id}@{goal.version}", entities, hub.registry, parsed.text.allow, valid_until)
    return replace(mandate, learning=(LEARNING,)) if parsed.text.learn else mandate


def _expiry(hub: Hub, parsed: ParsedGoal) -> float | None:
    expires = parsed.text.expires
    if expires is None:
        return None
    if not hub.clock.trusted():
        raise Refusal(Cause.CONFLICT, parsed.fault("expires", "the hub's clock is not set, so it can keep no date"))
    if not isinstance(expires, datetime):
        return hub.clock.wall() + expires
    ends = (expires if expires.tzinfo else expires.replace(tzinfo=hub.clock.zone)).timestamp()
    if ends <= hub.clock.wall():
        raise Refusal(Cause.INVALID_FILE, parsed.fault("expires", "that time has passed"))
    return ends


def _rivalries(hub: Hub, plans: Sequence[_GoalChange], others: Sequence[GoalSpecV2]) -> Iterator[str]:
    parsed_goals = {plan.parsed.id: plan.parsed for plan in plans}
    changed = {plan.parsed.id for plan in plans if plan.change != "unchanged"}
    goals = [*others, *(plan.activation.goal for plan in plans)]
    if len(goals) > MAX_GOALS:
        raise Refusal(Cause.CONFLICT, f"a hub keeps at most {MAX_GOALS} goals")
    refused = []
    for clash in rivalry.clashes(goals, parsed_goals):
        pair = f"{clash.one.id} and {clash.other.id}"
        reading = hub.layout.reading_name(clash.reading)
        if clash.certain and (blamed := [id for id in (clash.other.id, clash.one.id) if id in changed]):
            cause = f"the goals {pair} contradict each other about {reading}; give one a higher priority"
            refused.append(parsed_goals[blamed[0]].fault(None, cause))
        else:
            yield f"{pair} may fight over {reading} when both apply; give one a higher priority"
    if refused:
        raise Refusal(Cause.CONFLICT, *refused)
    for ring in rivalry.loops(goals, parsed_goals):
        if len(ring) == 1:
            yield f"{ring[0]} changes what its own guard reads, and may set itself off"
        else:
            yield f"{listing(ring, 10)} feed each other: each changes what the next one's guard reads"


def _record_for(hub: Hub, plan: _GoalChange) -> GoalRecord:
    active_goal = hub.heart.goals.get(plan.parsed.id)
    if active_goal is None:
        return GoalRecord(holds_from=just_after(hub.clock.now()))
    if plan.change != "changed":
        return active_goal.record
    return active_goal.record.after_edit(active_goal.activation.goal, plan.activation.goal, hub.clock.now())


def _preview(hub: Hub, plan: _GoalChange) -> GoalPreview:
    activation = plan.activation
    layout = hub.layout
    old = hub.heart.goals.get(plan.parsed.id)
    active_goal = ActiveGoal.of(activation, _record_for(hub, plan), hub.runtime)
    decision, commands = hub.heart.preview(active_goal)
    return {
        "id": activation.goal.id,
        "change": plan.change,
        "version": activation.goal.version,
        "reads": [layout.reading_name(key) for key in active_goal.scope.inputs],
        **permission(hub, activation),
        "gains": [
            layout.name(id) for id in movable_ids(activation.goal) if old and id not in old.activation.mandate.entities
        ],
        "offered": [layout.name(id) for id in plan.offered],
        "drops": list(_dropped(hub, old)) if old and plan.change == "changed" else [],
        "would": [
            f"set {layout.called(command.entity_id)} "
            f"to {phrase(command.parameters, layout.entities.get(command.entity_id))}"
            for command in commands
        ],
        **hub.shown(decision.status),
        "title": goal_title(active_goal.id, layout.names),
        "purpose": sentences.purpose_of(hub, active_goal),
        "sentence": sentences.status_of(hub, active_goal, decision.status, decision.record),
        "would_do": [sentences.deed(hub, command.entity_id, command.parameters) for command in commands],
        "warnings": [
            *plan.warnings,
            *alert_warnings(hub, plan.parsed, activation.goal),
            *dict.fromkeys(_caveats(hub, active_goal)),
            *doubts_about(activation.goal, layout, hub.registry),
        ],
    }


def _caveats(hub: Hub, active_goal: ActiveGoal) -> Iterator[str]:
    """What the vocabularies say of each device that the goal would use to move some other reading."""
    goal = active_goal.activation.goal
    evaluation = Evaluation(hub.heart.snapshot(active_goal), {})
    entities = [hub.layout.entities[id] for id in movable_ids(goal) if id in hub.layout.entities]
    for aim in (aim for effect in goal.effects() for aim in aims_of(effect.condition, evaluation, effect.entity_ids)):
        spec = hub.world.spec(aim.reading)
        owner = hub.layout.entities.get(aim.reading[0])
        if spec is None or (owner and owner in entities and hub.registry.setter(owner, aim.reading[1])):
            continue
        for id, caveat in hub.registry.vocabulary.caveats(goal, aim, spec, entities).items():
            yield f"{hub.layout.called(id)} {caveat}"


def _dropped(hub: Hub, old: ActiveGoal) -> Iterator[str]:
    yield from (f"its preference for {preferred.describe()}" for preferred in old.activation.preferred)
    for key, learned in old.record.memory.items():
        specialist, _, about = key.partition(" ")
        entity_id, _, name = about.rpartition(" ")
        if about and any(learned.values()):
            yield f"what {specialist} has learned about {hub.layout.reading_name((entity_id, name))}"
    yield from (f"its hold on {hub.layout.name(id)}" for id in hub.heart.holds(old))


async def _prepare_all(hub: Hub, plans: Sequence[_GoalChange], revision: Revision) -> None:
    """Work out the goals' scopes over several turns of the loop, since `_activate` has only one for all of them."""
    for count, plan in enumerate(plans, 1):
        with hub.declarations.supposing(revision.declared_names):
            plan.prepared = ActiveGoal.of(plan.activation, GoalRecord(), hub.runtime)
        plan.prepared_at_revision = hub.layout.revision
        await _give_way(count)


def _activate(
    hub: Hub, plans: Sequence[_GoalChange], retired: Sequence[str], history: Mapping[str, Versions], actor: Actor
) -> None:
    """Put the plans in force. It never awaits, so all of it goes into one transaction."""
    hub.heart.catch_up(plan.parsed.id for plan in plans)
    for id in retired:
        retire_now(hub, id, actor)
    for plan in plans:
        activation = plan.activation
        id = plan.parsed.id
        record = _record_for(hub, plan)
        if plan.prepared and plan.prepared_at_revision == hub.layout.revision:
            plan.prepared.record = record
            hub.heart.keep_prepared(plan.prepared)
        else:
            hub.heart.keep(activation, record)
        if plan.change == "changed":
            hub.commands.budgets.forget(id)
        hub.store.put(versions.KIND, id, history.get(id, Versions()).including(activation))
        text = f"{actor.title} activated version {activation.goal.version} of {id}."
        hub.journal.write(
            EntryKind.OWNER, {"text": text, "source": activation.source, **permission(hub, activation)}, id, actor=actor
        )
    if added := [plan.parsed.id for plan in plans if plan.change == "new"]:
        text = f"The goal {added[0]} was added." if len(added) == 1 else f"The goals {listing(added)} were added."
        hub.journal.announce(Milestone.GOAL_ADDED, text, added[0] if len(added) == 1 else None)
    hub.heart.share_thresholds()
