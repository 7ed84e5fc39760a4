"""Enrollments: making, showing and disabling them, and how their strategies would have done."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar, cast

from engine_sdk import AutonomyEnrollmentV2, CognitionRoute, PrivacyClass, RiskClass, canonical_data, canonical_json
from hub.actors import OWNER, Actor
from hub.authority.enrollment import BUDGETS, faults, fingerprints
from hub.autonomy.records import EnrolledStrategy, ProposalStatus
from hub.autonomy.shadow import PREDICTORS
from hub.control.hub import Hub
from hub.control.results.autonomy import (
    AutonomyState,
    EnrollmentInfo,
    EnrollmentList,
    ShadowReport,
    ShadowScore,
    StrategyInfo,
    StrategyList,
)
from hub.errors import Cause, Refusal
from hub.words import listing, suggestion
from hub.world.lookup import find_entities, path_of

MAX_IN_FORCE = 100
MAX_HOURS = 24 * 366
MAX_BYTES = 64_000
_T = TypeVar("_T")


def find(known: Mapping[str, _T], id: str, what: str) -> _T:
    if id.strip().lower() not in known:
        raise Refusal(Cause.UNKNOWN_NAME, f"there is no {what} {id[:80]!r}{suggestion(id, known)}")
    return known[id.strip().lower()]


async def strategies(hub: Hub) -> StrategyList:
    declared = sorted(hub.registry.declared("autonomy_strategies").items())
    listed = ({"plugin": hosted.manifest.id, **canonical_data(spec)} for _, (hosted, spec) in declared)
    return {"strategies": [cast(StrategyInfo, strategy) for strategy in listed]}


async def strategy(hub: Hub, id: str) -> StrategyInfo:
    listed = (await strategies(hub))["strategies"]
    return find({strategy["id"].lower(): strategy for strategy in listed}, id, "strategy")


async def enroll(
    hub: Hub,
    plugin: str,
    strategy: str,
    targets: Sequence[str] = (),
    entities: Sequence[str] = (),
    capabilities: Sequence[str] = (),
    templates: Sequence[str] = (),
    context_plugins: Sequence[str] = (),
    privacy: Sequence[PrivacyClass] = (),
    cognition_route: CognitionRoute | None = None,
    risk_ceiling: RiskClass = RiskClass.LOW,
    limits: Mapping[str, Any] | None = None,
    budget: Mapping[str, int] | None = None,
    expires_hours: float = 24,
    control_existing_goals: bool = False,
    instantiate_goal_templates: bool = False,
    promote_proven_routines: bool = False,
    *,
    actor: Actor = OWNER,
) -> EnrollmentInfo:
    """Entities go by id or by name. A refusal lists every cause."""
    service = hub.strategies
    wall = hub.clock.wall()
    _, declared = hub.registry.declared("autonomy_strategies").get(strategy, (None, None))
    wanted = AutonomyEnrollmentV2(
        id=str(max(map(int, service.enrolled), default=0) + 1),
        revision=1,
        plugin_id=hosted.manifest.id if (hosted := hub.registry.plugins.get(plugin)) else plugin,
        strategy_id=strategy,
        target_ids=tuple(dict.fromkeys(targets)),
        entity_ids=tuple(dict.fromkeys(id for name in entities for id in _entity_ids(hub, name))),
        capability_families=tuple(dict.fromkeys(capabilities)),
        goal_template_ids=tuple(dict.fromkeys(templates)),
        context_plugin_ids=tuple(dict.fromkeys(context_plugins)),
        privacy_classes=tuple(dict.fromkeys(privacy)),
        cognition_route=cognition_route or (declared.cognition_route if declared else CognitionRoute.DETERMINISTIC),
        risk_ceiling=risk_ceiling,
        limits=dict(limits or {}),
        budget=BUDGETS | dict(budget or {}),
        expires_at=wall + expires_hours * 3600,
        enrolled_at=wall,
        control_existing_goals=control_existing_goals,
        instantiate_goal_templates=instantiate_goal_templates,
        promote_proven_routines=promote_proven_routines,
    )
    # One whose plugin is away for now still holds its resources.
    others = [enrolled.enrollment for enrolled in service.enrolled.values() if enrolled.enrollment.enabled]
    others = [other for other in others if other.expires_at > wall]
    causes = list(faults(wanted, others, hub.world, hub.registry, hub.clock.now()))
    causes += () if 0 < expires_hours <= MAX_HOURS else [f"it must expire within {MAX_HOURS} hours, and not at once"]
    causes += () if hub.clock.trusted() else ["the hub's clock is not set, so it can keep no expiry"]
    causes += () if len(others) < MAX_IN_FORCE else [f"a hub has at most {MAX_IN_FORCE} enrollments"]
    causes += () if _fits(wanted.limits) else [f"its limits must be JSON of at most {MAX_BYTES // 1000} kB"]
    if causes:
        raise Refusal(Cause.NOT_PERMITTED, *causes)
    service.enroll(replace(wanted, fingerprints=fingerprints(wanted, hub.registry)))
    shown = _shown(hub, service.enrolled[wanted.id])
    hub.journal.did(actor, f"made the enrollment {wanted.id}: {strategy} {shown['permission']}")
    await hub.store.save()
    return _shown(hub, service.enrolled[wanted.id])


def _entity_ids(hub: Hub, given: str) -> list[str]:
    if given not in hub.layout.entities and not set(given) & set("*?["):
        with contextlib.suppress(Refusal):
            return [entity.id for entity in find_entities(hub.layout, path_of(given)) if not entity.diagnostic]
    return [given]


def _fits(limits: Mapping[str, Any]) -> bool:
    try:
        return len(canonical_json(limits)) <= MAX_BYTES
    except (TypeError, ValueError, RecursionError):
        return False


async def enrollments(hub: Hub) -> EnrollmentList:
    return {"enrollments": [_shown(hub, enrolled) for enrolled in hub.strategies.enrolled.values()]}


async def inspect(hub: Hub, id: str) -> EnrollmentInfo:
    return _shown(hub, find(hub.strategies.enrolled, id, "enrollment"))


async def disable(hub: Hub, id: str, *, actor: Actor = OWNER) -> EnrollmentInfo:
    """Disable an enrollment. Its goal is retired, and what it has not yet sent is not sent."""
    enrolled = find(hub.strategies.enrolled, id, "enrollment")
    if enrolled.enrollment.enabled:
        hub.strategies.disable(enrolled.enrollment.id)
        hub.journal.did(actor, f"disabled the enrollment {enrolled.enrollment.id}")
        await hub.store.save()
    return _shown(hub, enrolled)


async def status(hub: Hub) -> AutonomyState:
    pending = [
        proposal
        for proposal in hub.strategies.proposals.by_id.values()
        if proposal.status is ProposalStatus.PENDING_APPROVAL
    ]
    mode = hub.modes.mode
    return {
        "mode": mode.name,
        "epoch": mode.epoch,
        **await enrollments(hub),
        "pending": [proposal.id for proposal in pending],
    }


async def shadow_report(hub: Hub) -> ShadowReport:
    """Report, for each predictor, the share of closed half hours in which it was right about the effect appearing."""
    report: list[ShadowScore] = [
        {
            "enrollment": id,
            "strategy": enrolled.enrollment.strategy_id,
            "open": len(enrolled.score.open),
            "closed": enrolled.score.closed,
            "right": {
                name: enrolled.score.right[name] / enrolled.score.closed if enrolled.score.closed else None
                for name in PREDICTORS
            },
        }
        for id, enrolled in hub.strategies.enrolled.items()
    ]
    return {"report": report}


def permission(hub: Hub, enrollment: AutonomyEnrollmentV2) -> str:
    """Say in words all that the enrollment allows."""
    entities = filter(None, map(hub.layout.entities.get, enrollment.entity_ids))
    moved = [
        hub.layout.name(entity.id) for entity in entities if {*entity.families} & {*enrollment.capability_families}
    ]
    acts = f"may use {listing(enrollment.capability_families)} on {listing(moved, 20) or 'nothing that is here now'}"
    also = {
        "make goals from its templates": enrollment.instantiate_goal_templates,
        "move what your goals move": enrollment.control_existing_goals,
        "take on proven routines unasked": enrollment.promote_proven_routines,
    }
    parts = [acts, *(text for text, granted in also.items() if granted)]
    what = listing(parts) if enrollment.risk_ceiling is RiskClass.LOW else "may only watch"
    return f"{what}, until {hub.time_of(enrollment.expires_at)}"


def _shown(hub: Hub, enrolled: EnrolledStrategy) -> EnrollmentInfo:
    enrollment = enrolled.enrollment
    lapsed = hub.strategies.lapsed(enrollment)
    return {
        **cast(EnrollmentInfo, canonical_data(enrollment)),
        "enrolled_at": hub.moment(enrollment.enrolled_at),
        "expires_at": hub.moment(enrollment.expires_at),
        "in_force": lapsed is None,
        "permission": permission(hub, enrollment),
        "reason": lapsed or hub.strategies.remarks.get(enrollment.id, "it has not looked yet"),
    }
