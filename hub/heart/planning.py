"""From an effect to the commands that a goal wants given: ask the brain, and add the goal's terms to each move."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from engine_sdk import (
    AVAILABLE,
    Aim,
    ContextProjection,
    ContractError,
    DesiredEffectV1,
    EntityV1,
    GoalModeV2,
    Handling,
    Move,
)
from hub.authority.constraint import constraint_objections
from hub.authority.policy import Objection
from hub.brains.executive import DeterministicExecutive
from hub.commands.claims import claim_of
from hub.commands.clearance import AFTER_A_FAULT
from hub.commands.command import Command, CommandCause, CommandTerms, Parameters, Verdict, Yielding
from hub.commands.holds import hold_ends, yield_seconds
from hub.commands.verdicts import held, outranked, unreachable
from hub.goals.aims import aims_of
from hub.goals.evaluation import Evaluation, lit_key
from hub.heart.ramps import RampProgress, ramp_for, stage_of
from hub.heart.record import GoalRecord, just_after
from hub.heart.restoring import moves_back
from hub.heart.situation import GoalSituation
from hub.heart.status import GoalStatus, Status
from hub.heart.traits import FixedMoves, has_fixed_aims
from hub.plugins.hosted import PluginFault
from hub.plugins.registry import Capability
from hub.reasons import Reason
from hub.words import phrase
from hub.world.setters import SETTER


class WantedCommand(NamedTuple):
    """A command, with the terms that a goal's commands always have."""

    command: Command
    terms: CommandTerms


@dataclass(slots=True)
class EffectPlan:
    """The commands that would bring one effect about, and what stands in their way."""

    wanted: list[WantedCommand] = field(default_factory=list)
    obstacles: dict[str, GoalStatus] = field(default_factory=dict)
    """By entity, why the goal cannot move it."""
    remark: GoalStatus | None = None
    """What the brain says of its progress."""
    again_at: float = math.inf
    regulates: bool = False
    aims: tuple[Aim, ...] = ()


class CommandPlanner:
    """Plans for one step. It updates the brain's memory in `record`, which is the step's own copy."""

    def __init__(self, situation: GoalSituation, record: GoalRecord, evaluation: Evaluation) -> None:
        self._situation = situation
        self._record = record
        self._evaluation = evaluation
        self._goal = situation.activation.goal
        self._snapshot = situation.snapshot

    def plan(
        self, effect: DesiredEffectV1, succeeded_by: EffectPlan | None = None, *, constrained: bool = True
    ) -> EffectPlan:
        """Plan the commands for an effect. If `succeeded_by` has taken its place, wind the effect down instead."""
        situation = self._situation
        goal = self._goal
        snapshot = self._snapshot
        evaluation = self._evaluation
        if situation.traits.restores and effect is goal.otherwise:
            return EffectPlan(
                [self._wanted(move, effect, None, None) for move in moves_back(self._record.saved, situation)]
            )
        ending = succeeded_by is not None
        plain = not (ending or goal.within or goal.over) and isinstance(situation.executive, DeterministicExecutive)
        if plain and (as_before := self._plan_as_before(effect)):
            return as_before
        within = goal.within if constrained and not ending and effect is not goal.fallback else None
        constraints = aims_of(within, evaluation, effect.entity_ids) if within else ()
        aims = aims_of(effect.condition, evaluation, effect.entity_ids)
        if succeeded_by:
            aims = tuple(aim for aim in aims if all(aim.reading != other.reading for other in succeeded_by.aims))
        obstacles = {}
        moved_by_hand = {}
        again_at = math.inf
        for id in effect.entity_ids:
            if (device := situation.devices.get(id)) and device.moved_by_hand_at is not None:
                moved_by_hand[id] = device.moved_by_hand_at
            if verdict := self._obstacle(effect, id, aims):
                obstacles[id] = GoalStatus.of(verdict, id)
                again_at = min(again_at, verdict.again_at)
        holds = bool(evaluation.truth(within))
        met = bool(evaluation.truth(effect.condition))
        blocked = frozenset(obstacles)
        memory = self._record.memory
        seen = ContextProjection(
            snapshot, effect, aims, constraints, holds, blocked, memory, ending, met, moved_by_hand
        )
        try:
            decision = situation.executive.decide(goal, seen)
            by = decision.specialist_id
            spreads = goal.over and effect is goal.effect and not ending and by is None
            stages = [self._stage(move) for move in decision.moves] if spreads else []
            moves = [stage.move for stage in stages if stage] if spreads else decision.moves
            wanted = [
                self._wanted(move, effect, by, constraints if within else None)
                for move in moves
                if not self._is_left_to_another(move)
            ]
        except (ContractError, PluginFault) as fault:
            remark = GoalStatus(Status.DEGRADED, Reason.PLUGIN_FAULT, str(fault), detail=str(fault))
            return EffectPlan(remark=remark, again_at=snapshot.now + AFTER_A_FAULT)
        self._record.memory = decision.memory
        if plain and not obstacles and by is None and _are_fixed(effect, decision.moves):
            situation.traits.fixed_moves[effect.id] = FixedMoves(effect, aims, decision.moves)
        if decision.look_again_at is not None:  # a time that has passed would have the goal step without rest
            again_at = min(again_at, max(decision.look_again_at, snapshot.now + 0.1))
        status, code = (Status.DEGRADED, Reason.STUCK) if decision.stuck else (Status.ACTIVE, Reason.WORKING)
        said = GoalStatus(status, code, decision.rationale, detail=decision.rationale) if decision.rationale else None
        plan = EffectPlan(wanted, obstacles, said, again_at, by is not None, aims)
        return self._spreading(plan, decision.moves, stages) if stages else plan

    def _plan_as_before(self, effect: DesiredEffectV1) -> EffectPlan | None:
        """The plan for an effect whose moves never vary, unless something is in their way."""
        fixed = self._situation.traits.fixed_moves.get(effect.id)
        if fixed is None or fixed.effect is not effect:
            return None
        for entity_id in effect.entity_ids:
            if self._obstacle(effect, entity_id, fixed.aims):
                return None
        try:
            return EffectPlan([self._wanted(move, effect, None, None) for move in fixed.moves], aims=fixed.aims)
        except ContractError:  # its plugin has stopped
            return None

    def _is_left_to_another(self, move: Move) -> bool:
        """Return whether a move only gives a device back, as after a shed, and would restart another goal's run."""
        gives_back = isinstance(move, Move) and not move.needed and isinstance(move.parameters, Mapping)
        return gives_back and self._situation.restarts_anothers_run(move.entity_id, move.parameters)

    def _stage(self, move: Move) -> RampProgress | None:
        """Return how far the ramp for this move has got, or None if a person has ended it."""
        situation = self._situation
        ramps = self._record.ramps
        id = move.entity_id
        ramp = ramps.get(id)
        device = situation.devices.get(id)
        moved_at = device.moved_by_hand_at if device else None
        if ramp and ramp.levels and moved_at is not None and ramp.began_at < moved_at < ramp.began_at + self._goal.over:
            return None
        if ramp is None or ramp.target != move.parameters:
            entity = self._snapshot.entities.get(id)
            if entity is None or self._obstacle(self._goal.effects()[0], id, ()):
                return RampProgress(move)  # the ramp begins once the device is free
            ramp = ramp_for(move, situation)
            self._record.ramps = {**ramps, id: ramp}
        return stage_of(ramp, move, situation, self._goal.over)

    def _spreading(self, plan: EffectPlan, moves: Sequence[Move], stages: Sequence[RampProgress | None]) -> EffectPlan:
        fades = {stage.move.entity_id: stage.fade for stage in stages if stage}
        plan.wanted = [
            WantedCommand(wanted._replace(fade=fades[wanted.entity_id]), terms) for wanted, terms in plan.wanted
        ]
        for move, stage in zip(moves, stages, strict=True):
            name = self._situation.name(move.entity_id)
            if stage is None:
                id = move.entity_id
                who = self._situation.devices[move.entity_id].moved_by
                ended = f"{who or 'a person'} moved {name}, which ended the gradual change"
                plan.obstacles[id] = GoalStatus(Status.WAITING, Reason.HELD, ended, None, id, who)
            elif stage.next_at < math.inf:
                plan.again_at = min(plan.again_at, stage.next_at)
                reason = f"bringing {name} to {phrase(move.parameters)} gradually"
                plan.remark = GoalStatus(Status.ACTIVE, Reason.SPREADING, reason, None, move.entity_id)
        return plan

    def _obstacle(self, effect: DesiredEffectV1, entity_id: str, aims: Sequence[Aim]) -> Verdict | None:
        """Return why the goal must leave an entity alone, if so. A specialist then does not count on it."""
        situation = self._situation
        if not self._snapshot.value(entity_id, AVAILABLE):
            return unreachable(situation.name(entity_id))
        entity = self._snapshot.entities[entity_id]
        by_hand = (device := situation.devices.get(entity_id)) and device.moved_by_hand_at is not None
        if by_hand and (until := hold_on(situation, self._record, entity, _values_for(entity_id, aims))):
            return held(situation.name(entity_id), situation.devices[entity_id], until)
        if situation.traits.pressed or not (rivals := situation.claims.on(entity_id, but=self._goal.id)):
            return None
        deciding = {name for capability in situation.registry.capabilities(entity) for name in capability.rest}
        own = self._goal.priority, effect is self._goal.effect
        stronger = [
            rival
            for rival in rivals
            if rival.needed
            and (rival.priority, rival.guarded) > own
            and (not deciding or deciding & {*rival.parameters})
        ]
        return outranked(situation.name(entity_id), max(stronger, key=lambda claim: claim.rank)) if stronger else None

    def _wanted(
        self, move: Move, effect: DesiredEffectV1, specialist: str | None, constraints: Sequence[Aim] | None
    ) -> WantedCommand:
        situation = self._situation
        goal = self._goal
        record = self._record
        snapshot = self._snapshot
        by = specialist or situation.executive.id
        if not isinstance(move, Move) or not (_is_mapping(move.parameters) and _is_mapping(move.on_release)):
            raise ContractError(f"{by} proposed something that is not a move")
        id = move.entity_id
        family = move.capability_family
        parameters = move.parameters
        entity = snapshot.entities.get(id) if id in effect.entity_ids and family in effect.capability_families else None
        capability = entity and situation.registry.capability(entity, family)
        if not (entity and capability):
            raise ContractError(f"{by} proposed {family} on {id}, which it may not use")
        guarded = effect is goal.effect
        protection = situation.protection
        handling = situation.handling(entity)
        firm = protection.protective and move.needed and not yield_seconds(protection.yielding, handling, parameters)
        approval = record.approvals.get(id)
        terms = CommandTerms(
            mandate=situation.activation.mandate,
            claim=claim_of(
                goal.id,
                id,
                parameters,
                capability,
                needed=move.needed,
                priority=goal.priority,
                guarded=guarded,
                firm=firm,
            ),
            yielding=Yielding(
                protection.yielding.seconds, protection.yielding.stated, _holds_from(situation, record, id)
            ),
            since=max(record.guard.since, record.reset_at),
            protective=protection.protective,
            urgent=goal.urgent,
            latched=record.guard.latched,
            approved=approval is not None and approval.allows(family, parameters, snapshot.now),
            resumed=bool(situation.settling_until),
            actions_per_hour=goal.actions_per_hour,
            brain_calls_per_day=goal.brain_calls_per_day,
        )
        if guarded and situation.traits.pressed:
            terms.pressed_at = record.guard.since
        if guarded and entity.has_timer:
            terms.wanted_until = self._wanted_until(id, capability)
        if move.on_release:
            terms.on_release = move.on_release
        elif handling.must_be_stopped and self._begins_run(move, effect, capability, specialist, handling):
            terms.on_release = capability.rest
        if constraints is not None:
            terms.constraint = functools.partial(self._objections, move, capability, constraints)
        cause = CommandCause(self._purpose(effect), move.rationale, by, effect.id, (situation.scope, snapshot))
        return WantedCommand(Command(situation.actor, id, parameters, cause, family, terms), terms)

    def _begins_run(
        self, move: Move, effect: DesiredEffectV1, capability: Capability, specialist: str | None, handling: Handling
    ) -> bool:
        """Whether the entity is started as a means, or is one that the goal would stop again."""
        goal = self._goal
        if not (move.needed and capability.runs(move.parameters)):
            return False
        if handling.never_left_running and goal.mode is not GoalModeV2.ACHIEVE:
            return True
        if effect is goal.otherwise or goal.mode is GoalModeV2.ACHIEVE:
            as_a_means = specialist is not None
        else:
            as_a_means = specialist is not None or "using" in self._situation.activation.source
        later = (goal.otherwise, goal.fallback) if effect is goal.effect else ()
        return as_a_means or any(self._would_stop(condition, move.entity_id, capability) for condition in later)

    def _would_stop(self, effect: DesiredEffectV1 | None, entity_id: str, capability: Capability) -> bool:
        if effect and effect is self._goal.otherwise and (saved := self._record.saved.get(entity_id)):
            return capability.rests(saved.state)
        aims = aims_of(effect.condition, self._evaluation, effect.entity_ids) if effect else ()
        return capability.rests(_values_for(entity_id, aims))

    def _wanted_until(self, entity_id: str, capability: Capability) -> float:
        goal = self._goal
        guard = self._record.guard
        if not goal.when or guard.latched or guard.fell_at is not None:
            return math.inf
        if not self._would_stop(goal.otherwise, entity_id, capability):
            return math.inf
        return (
            self._snapshot.now if self._situation.traits.momentary else self._evaluation.ends_by(goal.when)
        ) + goal.linger

    def _objections(self, move: Move, capability: Capability, constraints: Sequence[Aim]) -> Iterable[Objection]:
        within = self._goal.within
        assert within is not None
        constrained = any((move.entity_id, name) in within.reads() for name in move.parameters)
        lets_go = capability.rests(move.parameters) and not constrained
        return constraint_objections(within, constraints, self._snapshot, self._record.timers, move, lets_go)

    def _purpose(self, effect: DesiredEffectV1) -> str:
        goal = self._goal
        text = effect.condition.text
        if effect is goal.fallback:
            return f"{text} while evidence is lacking"
        if effect is not (goal.effect if self._record.guard.on and not self._record.guard.stopped else goal.otherwise):
            return "to stop"
        return text if goal.when is None else f"{text} {'when' if effect is goal.effect else 'unless'} {goal.when.text}"


def _are_fixed(effect: DesiredEffectV1, moves: Sequence[Move]) -> bool:
    """Whether the condition names a value for each of its readings once, and the moves set them all."""
    if not has_fixed_aims(effect.condition):
        return False
    readings = sum(node.op == "read" for node in effect.condition.walk())
    return readings == sum(len(move.parameters) for move in moves)


def hold_on(situation: GoalSituation, record: GoalRecord, entity: EntityV1, parameters: Parameters) -> float | None:
    """Return until when a person holds the entity against a goal that wants these parameters, if they do."""
    device = situation.devices.get(entity.id)
    if device is None or device.moved_by_hand_at is None:
        return None
    yielding = situation.protection.yielding._replace(since=_holds_from(situation, record, entity.id))
    seconds = yield_seconds(yielding, situation.handling(entity), parameters)
    return hold_ends(device, yielding, seconds, situation.snapshot.now)


def _holds_from(situation: GoalSituation, record: GoalRecord, entity_id: str) -> float:
    """Return from when a person's moves hold this goal off the entity.

    A press does not hold off the goal that it started. Nor does switching a device on hold off a goal that waits to
    adjust it.
    """
    since = record.holds_from
    traits = situation.traits
    switched_on = entity_id in traits.adjusts and record.guard.on and situation.snapshot.value(entity_id, "on")
    if traits.pressed or switched_on or entity_id.startswith(SETTER):  # a house value is held until the guard turns
        since = max(since, just_after(record.guard.since))
    if lit := record.timers.get(lit_key(entity_id)):  # as of the last step, at which it may have been off
        since = max(since, just_after(situation.snapshot.now if lit.since is None else lit.since))
    return since


def _is_mapping(value: object) -> bool:
    return isinstance(value, (dict, Mapping))  # the test for a dict is much the quicker


def _values_for(entity_id: str, aims: Iterable[Aim]) -> Parameters:
    return {aim.reading[1]: aim.value for aim in aims if aim.reading[0] == entity_id}
