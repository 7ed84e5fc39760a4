"""Asks a strategy, and at most one brain, and checks that the answer stays inside the enrollment."""

from collections.abc import Callable
from dataclasses import replace

from engine_sdk import (
    Aim,
    AutonomyAdviser,
    AutonomyContextV1,
    AutonomyDecisionKind,
    AutonomyDecisionV1,
    AutonomyEnrollmentV2,
    AutonomyStrategySpecV1,
    CognitionRoute,
    ConditionV1,
    ContextProjection,
    ContractError,
    DesiredEffectV1,
    ExecutiveBrainV2,
    GoalCandidate,
    GoalModeV2,
    GoalSpecV2,
    Move,
    SpecialistRequest,
    canonical_data,
    canonical_json,
)
from hub.authority.enrollment import strategy_of
from hub.autonomy.view import StrategyView
from hub.plugins.hosted import PluginFault
from hub.plugins.registry import Registry

Kind = AutonomyDecisionKind
MAX_RATIONALE = 500
MAX_EVIDENCE = 64
MAX_PROPOSAL_BYTES = 8000
_ROUTES = {
    Kind.REQUEST_EXECUTIVE: (CognitionRoute.EXECUTIVE, CognitionRoute.HYBRID),
    Kind.REQUEST_SPECIALIST: (CognitionRoute.SPECIALIST, CognitionRoute.HYBRID),
}


def consult(
    enrollment: AutonomyEnrollmentV2,
    context: AutonomyContextV1,
    view: StrategyView,
    registry: Registry,
    executive: ExecutiveBrainV2,
    may_call_a_brain: Callable[[], bool],
) -> AutonomyDecisionV1:
    """A proposal that is inside the enrollment, or `NOOP`. Whatever goes wrong is a `DEFER` with the reason."""
    try:
        hosted, strategy = strategy_of(enrollment, registry) or (None, None)
        if hosted is None or strategy is None:
            raise ContractError("its plugin is not running")
        decision = hosted.call(_plain, hosted.call(strategy.evaluate, context))
        if decision.kind in _ROUTES:
            if enrollment.cognition_route not in _ROUTES[decision.kind]:
                raise ContractError(f"its route is {enrollment.cognition_route}, which allows no {decision.kind}")
            _check_evidence(decision, enrollment, context, view)
            if not may_call_a_brain():
                raise ContractError("its budget of brain calls is spent")
            decision = hosted.call(_plain, _ask_a_brain(decision, context, strategy.spec, registry, executive))
        if decision.kind not in (Kind.NOOP, Kind.DEFER):
            _check_evidence(decision, enrollment, context, view)
            _check_scope(decision, enrollment)
    except (ContractError, PluginFault) as fault:
        return AutonomyDecisionV1(Kind.DEFER, str(fault)[:MAX_RATIONALE], look_again_at=context.snapshot.now + 60)
    return decision


def _plain(answer: object) -> AutonomyDecisionV1:
    """A bounded copy, of nothing but plain values, that the plugin can no longer change."""
    if not isinstance(answer, AutonomyDecisionV1):
        raise ContractError("it gave no decision")
    move = answer.move
    candidate = answer.candidate
    if (
        len(canonical_json([move and move.parameters, candidate])) > MAX_PROPOSAL_BYTES
        or answer.evidence[MAX_EVIDENCE:]
    ):
        raise ContractError(f"a proposal has at most {MAX_PROPOSAL_BYTES} bytes, and cites {MAX_EVIDENCE} readings")
    return AutonomyDecisionV1(
        Kind(answer.kind),
        str(answer.rationale)[:MAX_RATIONALE],
        tuple((str(id), str(name)) for id, name in answer.evidence),
        move and Move(str(move.entity_id), str(move.capability_family), dict(canonical_data(move.parameters))),
        candidate and GoalCandidate(str(candidate.template_id), dict(canonical_data(candidate.parameters))),
        answer.aim if isinstance(answer.aim, Aim) else None,
        None if answer.look_again_at is None else float(answer.look_again_at),
    )


def _ask_a_brain(
    request: AutonomyDecisionV1,
    context: AutonomyContextV1,
    spec: AutonomyStrategySpecV1,
    registry: Registry,
    executive: ExecutiveBrainV2,
) -> AutonomyDecisionV1:
    enrollment = context.enrollment
    snapshot = context.snapshot
    aim = request.aim
    hosted, specialist = next((pair for pair in registry.specialists if pair[1].id == spec.specialist_id), (None, None))
    if request.kind is Kind.REQUEST_SPECIALIST and hosted and isinstance(specialist, AutonomyAdviser):
        return hosted.call(specialist.advise_autonomy, context, request)
    if aim is None or aim.reading not in snapshot.observations:
        raise ContractError("a request to a brain needs an aim, about a reading that it was shown")
    wanted = ConditionV1("read", entity_id=aim.reading[0], property=aim.reading[1], text=request.rationale)
    effect = DesiredEffectV1("main", wanted, enrollment.entity_ids, enrollment.capability_families)
    goal = GoalSpecV2(enrollment.id, enrollment.revision, GoalModeV2.ACHIEVE, effect)
    if request.kind is Kind.REQUEST_EXECUTIVE:
        moves = executive.decide(goal, ContextProjection(snapshot, effect, (aim,))).moves
    elif hosted and specialist:
        advice = hosted.call(specialist.advise, goal, snapshot, SpecialistRequest(aim, enrollment.entity_ids))
        moves = advice.moves if advice else ()
    else:
        raise ContractError("it declares no specialist")
    if not moves:
        return AutonomyDecisionV1(Kind.DEFER, "the brain has no move yet", look_again_at=snapshot.now + 60)
    return replace(request, kind=Kind.PROPOSE_EFFECT, move=moves[0])


def _check_evidence(
    decision: AutonomyDecisionV1, enrollment: AutonomyEnrollmentV2, context: AutonomyContextV1, view: StrategyView
) -> None:
    cited = set(decision.evidence)
    for key in decision.evidence:
        if key not in view.own and key not in view.foreign:
            raise ContractError(f"it cites {'.'.join(key)[:100]}, which it was not shown")
        if context.snapshot.value(*key) is None:
            raise ContractError(f"it cites {'.'.join(key)}, which is neither observed nor derived")
    if cited.isdisjoint(view.own):
        raise ContractError("it cites no reading of its own entities")
    if enrollment.context_plugin_ids and cited.isdisjoint(view.foreign):
        raise ContractError("it cites no reading of its context plugins")


def _check_scope(decision: AutonomyDecisionV1, enrollment: AutonomyEnrollmentV2) -> None:
    move = decision.move
    candidate = decision.candidate
    if decision.kind is Kind.PROPOSE_EFFECT and move and not candidate:
        if move.entity_id not in enrollment.entity_ids or move.capability_family not in enrollment.capability_families:
            raise ContractError(f"{move.capability_family} on {move.entity_id} is outside its enrollment"[:200])
    elif decision.kind is Kind.PROPOSE_GOAL_CANDIDATE and candidate and not move:
        if candidate.template_id not in enrollment.goal_template_ids:
            raise ContractError(f"the template {candidate.template_id[:100]} is outside its enrollment")
        if not enrollment.instantiate_goal_templates:
            raise ContractError("its enrollment does not let it instantiate goal templates")
    else:
        raise ContractError(f"a {decision.kind} that holds neither just a move nor just a goal candidate")
