"""What the hub has learned or is learning: preferences and routines, and the owner's word on each."""

from collections.abc import Iterator
from typing import Any, cast

from engine_sdk import LearningCandidateV1, LearningStatus, RoutineStatus, SuggestionV1, canonical_data
from hub.actors import OWNER, Actor
from hub.autonomy.records import ProposalStatus
from hub.control.autonomy import enrollments
from hub.control.autonomy.enrollments import find
from hub.control.goals.goals import find_goal
from hub.control.hub import Hub
from hub.control.results.autonomy import (
    CandidateInfo,
    LearningState,
    PreferenceInfo,
    RoutineInfo,
    RoutineList,
    SuggestionList,
)
from hub.errors import Cause, Refusal
from hub.learning.routine import Routine, Stage
from hub.words import fold, listing, spell


async def status(hub: Hub) -> LearningState:
    preferences = hub.learner.preferences
    levels: list[PreferenceInfo] = [
        {
            "goal": active_goal.id,
            "preference": spec.id,
            "value": level,
            "unit": spec.unit,
            "learns": bool(active_goal.activation.mandate.learning),
            "preferred": [
                preferred.describe()
                for preferred in active_goal.activation.preferred
                if preferred.preference_id == spec.id
            ],
        }
        for _, active_goal in sorted(hub.heart.goals.items())
        for spec in preferences.specs().values()
        if active_goal.activation.file and (level := preferences.level(active_goal, spec, "main", "")) is not None
    ]
    return {
        "preferences": levels,
        "candidates": [_candidate(hub, candidate.shown) for candidate in preferences.candidates.values()],
    }


async def correct(
    hub: Hub, goal: str, preference: str, value: Any, context: str = "", *, actor: Actor = OWNER
) -> CandidateInfo:
    """Set a preference, which makes a new version of the goal at once.

    A preference goes by its id, or by the last word of that.
    """
    specs = hub.learner.preferences.specs()
    spec = find({id.rpartition(".")[2]: spec for id, spec in specs.items()} | specs, preference, "preference")
    async with hub.changing_goals:
        candidate = hub.learner.preferences.correct(find_goal(hub, goal), spec, value, fold(context))
        return await _done(hub, candidate, f"corrected the {spec.property} of {candidate.goal_id}", actor)


async def roll_back(hub: Hub, candidate: str, *, actor: Actor = OWNER) -> CandidateInfo:
    id = find(hub.learner.preferences.candidates, candidate, "candidate").shown.id
    async with hub.changing_goals:
        return await _done(hub, hub.learner.preferences.roll_back(id), f"undid the candidate {id}", actor)


async def _done(hub: Hub, candidate: LearningCandidateV1, deed: str, actor: Actor) -> CandidateInfo:
    hub.journal.did(actor, deed, candidate.goal_id)
    await hub.store.save()
    return _candidate(hub, candidate)


def _candidate(hub: Hub, candidate: LearningCandidateV1) -> CandidateInfo:
    name = candidate.preference_id.rpartition(".")[2]
    by = f" by {candidate.context}" if candidate.context else ""
    text = f"keep the {name} of {candidate.goal_id} at {spell(candidate.new_value)}{by}"
    return {**cast(CandidateInfo, canonical_data(candidate)), "since": hub.moment(candidate.since), "text": text}


async def routines(hub: Hub) -> RoutineList:
    return {"routines": [_routine(hub, routine) for _, routine in sorted(hub.learner.routines.by_id.items())]}


async def inspect(hub: Hub, id: str) -> RoutineInfo:
    return _routine(hub, find(hub.learner.routines.by_id, id, "routine"))


async def approve(hub: Hub, id: str, *, actor: Actor = OWNER) -> RoutineInfo:
    """Approve a routine. One that promoted itself becomes the owner's own, and so free of its enrollment."""
    routine = find(hub.learner.routines.by_id, id, "routine")
    if routine.stage is not Stage.READY_FOR_APPROVAL and not (
        routine.stage is Stage.PROMOTED and routine.enrollment_id
    ):
        raise Refusal(Cause.CONFLICT, f"the routine {routine.id} is {routine.stage}, and not ready for approval")
    hub.journal.did(actor, f"approved the routine {routine.id}, which {_permission(routine)}")
    hub.learner.routines.promote(routine.id)
    await hub.store.save()
    return await inspect(hub, id)


async def reject(hub: Hub, id: str, *, actor: Actor = OWNER) -> RoutineInfo:
    return await _end(hub, id, (Stage.SHADOW, Stage.READY_FOR_APPROVAL), f"{actor.label} said no")


async def undo(hub: Hub, id: str, *, actor: Actor = OWNER) -> RoutineInfo:
    """Roll a routine back, which ends its goal and its mandate."""
    return await _end(hub, id, (Stage.PROMOTED,), f"{actor.label} undid it")


async def _end(hub: Hub, id: str, stages: tuple[Stage, ...], why: str) -> RoutineInfo:
    routine = find(hub.learner.routines.by_id, id, "routine")
    if routine.stage not in stages:
        raise Refusal(Cause.CONFLICT, f"the routine {routine.id} is {routine.stage}, not {' or '.join(stages)}")
    hub.learner.routines.end(routine.id, why)
    await hub.store.save()
    return await inspect(hub, id)


def _permission(routine: Routine) -> str:
    names = [routine.offer.activation.names[id] for id in routine.offer.entity_ids]
    return f"may move {listing(names, 20)}, and nothing else, when {routine.offer.guard.text}"


def _routine(hub: Hub, routine: Routine) -> RoutineInfo:
    verdict = hub.learner.routines.verdicts.get(routine.id)
    promoted = routine.stage is Stage.PROMOTED
    current = verdict if verdict and verdict.routine.stage is routine.stage else None
    return {
        "id": routine.id,
        "template": routine.offer.template.id,
        "zone": routine.offer.zone,
        "stage": routine.stage,
        "status": current.status if current else RoutineStatus.DORMANT if promoted else routine.stage,
        "reason": current.reason if current else routine.reason,
        "since": hub.moment(hub.clock.wall_at(routine.since)),
        "text": routine.offer.text,
        "evidence": routine.evidence,
        "permission": _permission(routine),
        "source": routine.offer.activation.source,
        "shadow": {"agreed": routine.agreed, "missed": routine.missed},
        "goal": routine.offer.activation.goal.id if promoted else None,
        "enrollment": routine.enrollment_id,
    }


async def suggestions(hub: Hub) -> SuggestionList:
    """List all that waits for the owner, is being watched, or can be undone."""
    return {"suggestions": canonical_data(list(_suggestions(hub)))}


def _suggestions(hub: Hub) -> Iterator[SuggestionV1]:
    for proposal in hub.strategies.proposals.by_id.values():
        if proposal.status is ProposalStatus.PENDING_APPROVAL:
            evidence = "; ".join(filter(None, (proposal.evaluation.decision.rationale, listing(proposal.evidence, 8))))
            enrollment = hub.strategies.enrolled[proposal.evaluation.enrollment_id].enrollment
            once = proposal.evaluation.decision.move is not None
            allows = "is this one command" if once else enrollments.permission(hub, enrollment)
            yield SuggestionV1(proposal.id, "proposal", proposal.text, evidence, allows, proposal.status)
    for routine in hub.learner.routines.by_id.values():
        if routine.stage not in (Stage.REJECTED, Stage.ROLLED_BACK):
            yield SuggestionV1(
                routine.id, "routine", routine.offer.text, routine.evidence, _permission(routine), routine.stage
            )
    for candidate in (candidate.shown for candidate in hub.learner.preferences.candidates.values()):
        active_goal = hub.heart.goals.get(candidate.goal_id)
        values = (
            [(x.preference_id, x.context, x.value) for x in active_goal.activation.preferred] if active_goal else []
        )
        in_force = (
            candidate.status is LearningStatus.PROMOTED
            and (candidate.preference_id, candidate.context, candidate.new_value) in values
        )
        if in_force or candidate.status is LearningStatus.SHADOW:
            allows = "moves only what the goal already may"
            yield SuggestionV1(
                candidate.id,
                "preference",
                _candidate(hub, candidate)["text"],
                candidate.evidence,
                allows,
                candidate.status,
            )
