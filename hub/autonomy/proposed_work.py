"""From a strategy's proposal to what would be done for it: one command, or a goal."""

from dataclasses import dataclass, replace

from engine_sdk import AVAILABLE, AutonomyContextV1, AutonomyDecisionV1, ConditionV1, ContractError, GoalCandidate, Move
from hub.actors import Actor
from hub.authority.enrollment import BUDGETS, mandate_of
from hub.autonomy.records import EnrolledStrategy
from hub.commands.claims import claim_of
from hub.commands.command import Command, CommandCause, CommandTerms
from hub.errors import Refusal
from hub.goals.compiler import compile_goal, movable_ids
from hub.goals.files import parse_goal
from hub.heart.goal_index import ActiveGoal
from hub.heart.heart import Heart
from hub.heart.record import BELOW_THE_OWNER, Activation, GoalRecord
from hub.runtime import Runtime
from hub.words import listing, phrase


@dataclass(frozen=True)
class ProposedWork:
    """What would be done for a proposal: a command or a goal, with its description."""

    action: Command | Activation
    text: str
    effect: ConditionV1 | None
    """What would be seen if it were carried out."""


def work_of(
    runtime: Runtime,
    heart: Heart,
    enrolled: EnrolledStrategy,
    decision: AutonomyDecisionV1,
    context: AutonomyContextV1,
    evaluation_id: str,
) -> ProposedWork:
    """Turn a strategy's decision into a move or a goal. Raises `ContractError` if it exceeds the enrollment."""
    if decision.move:
        work = _one_move(runtime, enrolled, decision.move, decision.rationale, evaluation_id)
    else:
        assert decision.candidate
        work = _goal(runtime, enrolled, decision.candidate, context, evaluation_id)
    action = work.action
    for entity_id in [action.entity_id] if isinstance(action, Command) else movable_ids(action.goal):
        owners = [id for id in heart.movers(entity_id) if heart.goals[id].activation.file]
        if owners and not enrolled.enrollment.control_existing_goals:
            name = runtime.world.layout.name(entity_id)
            raise ContractError(f"the goal {owners[0]} moves {name}, and its enrollment does not let it control goals")
    return work


def _one_move(
    runtime: Runtime, enrolled: EnrolledStrategy, move: Move, rationale: str, evaluation_id: str
) -> ProposedWork:
    world = runtime.world
    registry = runtime.registry
    enrollment = enrolled.enrollment
    entity = world.layout.entities.get(move.entity_id)
    capability = entity and registry.capability(entity, move.capability_family)
    if not (entity and capability):
        raise ContractError(f"{world.layout.name(move.entity_id)} does not take {move.capability_family} now")
    mandate = mandate_of(enrollment, [entity], runtime.modes.mode.epoch, evaluation_id, registry)
    claim = claim_of(enrolled.goal_id, entity.id, move.parameters, capability, priority=BELOW_THE_OWNER)
    terms = CommandTerms(mandate, claim, actions_per_hour=_budget(enrolled))
    cause = CommandCause(f"proposal {evaluation_id}", rationale, enrollment.strategy_id)
    command = Command(Actor.of_goal(enrolled.goal_id), entity.id, move.parameters, cause, move.capability_family, terms)
    shown = tuple(
        ConditionV1("==", (ConditionV1("read", entity_id=entity.id, property=name), ConditionV1("const", value=value)))
        for name, value in move.parameters.items()
        if name in entity.properties and isinstance(value, int | float | str)
    )
    text = f"set {world.layout.name(entity.id)} to {phrase(move.parameters)}"
    return ProposedWork(command, text, ConditionV1("and", shown) if shown else None)


def _goal(
    runtime: Runtime,
    enrolled: EnrolledStrategy,
    candidate: GoalCandidate,
    context: AutonomyContextV1,
    evaluation_id: str,
) -> ProposedWork:
    world = runtime.world
    registry = runtime.registry
    enrollment = enrolled.enrollment
    keys = {"template": candidate.template_id, "with": candidate.parameters}
    try:
        parsed = parse_goal(enrolled.goal_id, keys, enrollment.strategy_id)
        goal = compile_goal(parsed, 1, world.layout, registry, context)
    except Refusal as refusal:
        raise ContractError(str(refusal)) from None
    if outside := [world.layout.name(id) for id in movable_ids(goal) if id not in enrollment.entity_ids]:
        raise ContractError(f"its goal would move {listing(outside)}, which is outside its enrollment")
    goal = replace(goal, priority=BELOW_THE_OWNER, latch=False, urgent=False, actions_per_hour=_budget(enrolled))
    entities = [world.layout.entities[id] for id in movable_ids(goal)]
    mandate = mandate_of(enrollment, entities, runtime.modes.mode.epoch, evaluation_id, registry)
    activation = Activation(goal, mandate, parsed.source, "", context.names, context.snapshot.wall)
    for key in ActiveGoal.of(activation, GoalRecord(), runtime).scope.inputs:
        if key not in context.snapshot.observations and not (key[1] == AVAILABLE and key[0] in context.names):
            raise ContractError(f"its goal would read {world.layout.reading_name(key)}, which it was not shown")
    assert goal.effect
    when = f" when {goal.when.text}" if goal.when else ""
    text = f"{goal.mode} {goal.effect.condition.text}{when}"
    return ProposedWork(activation, text, None if goal.planned else goal.effect.condition)


def _budget(enrolled: EnrolledStrategy) -> int:
    return (BUDGETS | dict(enrolled.enrollment.budget))["actions_per_hour"]
