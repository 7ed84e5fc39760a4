"""What stands between a brain's move and a command: people, other goals, earlier tries, budgets and policy."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from engine_sdk import (
    AVAILABLE,
    Aim,
    AttemptState,
    AutonomyModeV1,
    ContractError,
    DesiredEffectV1,
    EntityV1,
    Move,
    PolicyDecisionV1,
    ProposedActionV1,
)
from hub.authority import policy
from hub.authority.admission import Admission, concretize
from hub.authority.approvals import Approval
from hub.authority.constraint import constraint_objections
from hub.authority.run_limits import run_objections
from hub.heart import pacing
from hub.heart.claims import Claim, winner_over
from hub.heart.record import GoalRecord, Standing, Status
from hub.heart.situation import Situation
from hub.heart.tracks import ECHO_WINDOW, Effort, Track
from hub.plugins.hosted import PluginFault
from hub.plugins.registry import Capability
from hub.words import DAY, phrase

HOUR = 3600
AFTER_A_FAULT = 30.0
_TIMER_DRIFT = 5.0


class Wish(NamedTuple):
    """A move, with all that the gates need to know about it."""

    move: Move
    effect: DesiredEffectV1
    entity: EntityV1
    capability: Capability
    claim: Claim
    by: str
    constraints: Sequence[Aim] | None = None
    """None where the goal's constraint does not apply."""
    wanted_until: float = math.inf
    """When the goal is known to want the entity at rest again."""
    forced: bool = False
    """The device's own limit demands it, so it waits for no person, goal or budget."""


class Order(NamedTuple):
    """An allowed request, for the dispatcher."""

    admission: Admission
    wish: Mapping[str, Any]
    tries: int
    duds: int
    next_at: float


class Ruling(NamedTuple):
    standing: Standing | None = None
    """None if the entity is already as wished."""
    again_at: float = math.inf
    order: Order | None = None
    shadow: Admission | None = None
    """What would be sent, were the hub not only observing."""
    confirms: bool = False
    """The intent that is being recorded for this wish still holds."""


def obstacle(situation: Situation, record: GoalRecord, entity_id: str) -> Standing | None:
    """Why the goal must leave an entity alone, whatever it wishes."""
    if not situation.snapshot.value(entity_id, AVAILABLE):
        return Standing(Status.UNCERTAIN, f"{situation.name(entity_id)} is unreachable")
    if entity_id in record.holds:
        ends = record.holds[entity_id] + situation.activation.goal.yield_for
        return Standing(Status.WAITING, f"a person moved {situation.name(entity_id)}, so it is on hold", ends)
    return None


def yields(situation: Situation, rival: Claim) -> Standing:
    return Standing(Status.WAITING, f"it yields {situation.name(rival.entity_id)} to the goal {rival.goal_id}")


def rule(situation: Situation, record: GoalRecord, wish: Wish, number: int) -> Ruling:
    """Updates the approvals and budgets in `record`, which is the step's own copy."""
    id, now, parameters = wish.entity.id, situation.snapshot.now, wish.move.parameters
    track = situation.tracks.get(id) or Track()
    if situation.is_so(id, parameters) and not _timer_too_short(situation, wish, track):
        return Ruling()
    standing = obstacle(situation, record, id)
    if standing and not (wish.forced and standing.status is Status.WAITING):
        return Ruling(standing)
    if not wish.forced and (rival := winner_over(wish.claim, situation.rivals.get(id, ()), wish.capability)):
        return Ruling(yields(situation, rival))
    effort = track.efforts.get(wish.claim.domain)
    same = effort is not None and effort.wish == parameters
    if effort and same and effort.attempt.state is AttemptState.PREPARED:
        ruling = _admit(situation, record, wish, track, number, None)
        return Ruling(ruling.standing, confirms=ruling.order is not None)
    ongoing = (
        effort if effort and same and effort.attempt.prepared_at >= max(record.run.since, record.reset_at) else None
    )
    if not_yet := _wait(situation, wish, track, effort, ongoing) or _over_budget(situation, record, wish, ongoing):
        return not_yet
    ruling = _admit(situation, record, wish, track, number, ongoing)
    goal = situation.activation.goal
    if ruling.order and goal.actions_per_hour is not None:
        record.actions = (*(at for at in record.actions if at > now - HOUR), now)
    if ruling.order and goal.brain_calls_per_day is not None and not ongoing:
        began, calls = record.brain_calls
        record.brain_calls = (began, calls + 1) if now < began + DAY else (now, 1)
    return ruling


def rule_for_person(situation: Situation, wish: Wish, earlier: Effort | None) -> Ruling:
    """A person's command is sent whatever the readings and the goals say. Policy and the device's limits stand."""
    record, track = GoalRecord(), situation.tracks.get(wish.entity.id) or Track()
    effort = track.efforts.get(wish.claim.domain)
    if standing := obstacle(situation, record, wish.entity.id):
        return Ruling(standing)
    if effort and effort.exclusive and (effort.is_task or not effort.attempt.idempotent):
        return _ruling(Status.ACTIVE, f"a command to {situation.name(wish.entity.id)} is under way")
    return _admit(situation, record, wish, track, 1, earlier)


def _wait(
    situation: Situation, wish: Wish, track: Track, effort: Effort | None, ongoing: Effort | None
) -> Ruling | None:
    """Reasons that lie in what was sent before."""
    id, now, parameters = wish.entity.id, situation.snapshot.now, wish.move.parameters
    if effort and effort.attempt.state is AttemptState.RECOVERY_REQUIRED:
        return _ruling(Status.UNCERTAIN, f"nothing shows yet whether {situation.name(id)} carried out a command")
    if effort and effort.exclusive:
        return _ruling(Status.ACTIVE, f"a command to {situation.name(id)} is under way")
    if ongoing and ongoing.unconfirmed:
        return _ruling(Status.UNCERTAIN, f"{situation.name(id)} got its command once, and nothing confirms the effect")
    if situation.is_so(id, parameters, on_hearsay=True) and not situation.is_so(id, parameters):
        return _ruling(Status.UNCERTAIN, f"{situation.name(id)} is taken to be as asked, but has not said so itself")
    unheard = any(situation.snapshot.value(id, name) is None for name in parameters)
    if now < situation.settling_until and unheard and parameters.items() <= track.state.items():
        return Ruling(
            Standing(Status.UNCERTAIN, f"waiting to hear from {situation.name(id)}"), situation.settling_until
        )
    if ongoing and now < ongoing.next_at:
        return Ruling(_pursuing(situation, wish, ongoing), ongoing.next_at)
    if len(track.sent) >= pacing.MAX_BURST and now < (free_at := track.sent[-pacing.MAX_BURST].at + ECHO_WINDOW):
        return Ruling(Standing(Status.DEGRADED, f"{situation.name(id)} is being switched to and fro too fast"), free_at)
    return None


def _over_budget(situation: Situation, record: GoalRecord, wish: Wish, ongoing: Effort | None) -> Ruling | None:
    goal, now = situation.activation.goal, situation.snapshot.now
    if wish.forced:
        return None
    recent = [at for at in record.actions if at > now - HOUR]
    if goal.actions_per_hour is not None and len(recent) >= goal.actions_per_hour:
        revives = recent[0] + HOUR if recent else None
        return _ruling(Status.DEGRADED, f"its budget of {goal.actions_per_hour} actions an hour is spent", revives)
    began, calls = record.brain_calls if now < record.brain_calls[0] + DAY else (None, 0)
    if goal.brain_calls_per_day is not None and calls >= goal.brain_calls_per_day and not ongoing:
        spent = f"its budget of {goal.brain_calls_per_day} brain calls a day is spent"
        return _ruling(Status.DEGRADED, spent, began and began + DAY)
    return None


def _admit(
    situation: Situation, record: GoalRecord, wish: Wish, track: Track, number: int, ongoing: Effort | None
) -> Ruling:
    snapshot, mandate, move = situation.snapshot, situation.activation.mandate, wish.move
    seconds = _timer(situation, wish, track)
    parameters = {**move.parameters, wish.capability.spec.timer_parameter: seconds} if seconds else move.parameters
    proposal = ProposedActionV1(
        id=f"{snapshot.id}.{number}",
        goal_id=situation.activation.goal.id,
        desired_effect_id=wish.effect.id,
        capability_family=move.capability_family,
        target_id=wish.entity.target_id,
        entity_id=move.entity_id,
        semantic_parameters=parameters,
        snapshot_id=snapshot.id,
        proposed_by=wish.by,
        rationale=move.rationale,
        autonomy_binding=mandate.binding,
    )
    try:
        request = concretize(proposal, wish.effect, snapshot, wish.capability)
    except (ContractError, PluginFault) as fault:
        standing = Standing(Status.DEGRADED, f"{situation.name(move.entity_id)} cannot be set: {fault}")
        return Ruling(standing, snapshot.now + AFTER_A_FAULT)
    approval = record.approvals.get(move.entity_id)
    approval = approval if approval and approval.is_about(move) and not approval.lapsed(snapshot.now) else None
    approved = approval is not None and approval.answer == "approved"
    wall = snapshot.wall if situation.clock_trusted else None
    case = policy.Case(
        request, wish.entity, wish.capability, mandate, snapshot.now, wall, situation.mode_epoch, approved
    )
    decision = policy.decide(case, _circumstances(situation, record, wish, track))
    if decision.outcome is not policy.ALLOW:
        return _refused(situation, record, wish, decision, approval, proposal.id)
    admission = Admission(proposal, request, decision, wish.capability, mandate, snapshot)
    if situation.mode is AutonomyModeV1.OBSERVE:
        return Ruling(Standing(Status.WAITING, f"it would set {_what(situation, wish)}"), shadow=admission)
    tries, duds = (ongoing.tries + 1, ongoing.duds) if ongoing else (1, 0)
    next_at = snapshot.now + pacing.retry_after(tries, track.answer_time, proposal.id)
    return Ruling(_pursuing(situation, wish, ongoing), next_at, Order(admission, move.parameters, tries, duds, next_at))


def _circumstances(situation: Situation, record: GoalRecord, wish: Wish, track: Track) -> Iterator[policy.Objection]:
    move, capability, within = wish.move, wish.capability, situation.activation.goal.within
    stops = capability.rests(move.parameters)
    if within and wish.constraints is not None:
        constrained = any((move.entity_id, name) in within.reads() for name in move.parameters)
        lets_go = stops and not constrained
        yield from constraint_objections(within, wish.constraints, situation.snapshot, record.timers, move, lets_go)
    limits = situation.layout.settings(wish.entity)
    if limits.limits_runs and capability.spec.rest:
        opposite = [each.at for each in track.unanswered() if capability.rests(each.parameters) != stops]
        yield from run_objections(track.duty, limits, stops, max(opposite, default=None), situation.snapshot.now)


def _refused(
    situation: Situation, record: GoalRecord, wish: Wish, decision: PolicyDecisionV1, approval: Approval | None, id: str
) -> Ruling:
    what, why = _what(situation, wish), "; ".join(decision.reasons)
    if decision.outcome is policy.DENY:
        return _ruling(Status.DEGRADED, f"it may not set {what}: {why}")
    if decision.outcome is policy.DEFER:
        return _ruling(Status.WAITING, f"it waits to set {what}: {why}", decision.until)
    if situation.mode is AutonomyModeV1.OBSERVE:
        return _ruling(Status.WAITING, f"it would ask for approval to set {what}")
    if approval is None:
        approval = Approval(id, wish.move.capability_family, wish.move.parameters, situation.snapshot.now)
        record.approvals = {**record.approvals, wish.entity.id: approval}
    if approval.answer == "rejected":
        return _ruling(Status.WAITING, f"the owner said no to setting {what}")
    return _ruling(Status.WAITING, f"it needs approval to set {what}: {why}")


def _pursuing(situation: Situation, wish: Wish, ongoing: Effort | None) -> Standing:
    if ongoing is None:
        return Standing(Status.ACTIVE, f"setting {_what(situation, wish)}")
    name = situation.name(wish.entity.id)
    if ongoing.duds >= pacing.MAX_DUDS:
        return Standing(Status.DEGRADED, f"setting {_what(situation, wish)} failed: {ongoing.error or 'no effect'}")
    if ongoing.tries >= pacing.PATIENCE:
        return Standing(Status.DEGRADED, ongoing.error or f"{name} does not answer")
    standing = Standing(Status.ACTIVE, f"setting {_what(situation, wish)}")
    return replace(standing, reason=f"{standing.reason} again: {ongoing.error}") if ongoing.error else standing


def _timer(situation: Situation, wish: Wish, track: Track) -> int | None:
    """The seconds for the device's own timer, so that the run ends on time even if the hub is dead by then."""
    spec, now = wish.capability.spec, situation.snapshot.now
    if not (wish.entity.has_timer and spec.timer_parameter and wish.capability.runs(wish.move.parameters)):
        return None
    max_on = situation.layout.settings(wish.entity).max_on
    # The goal's end is rounded up and the limit down, so that neither is crossed.
    spans = [math.ceil(wish.wanted_until - now)] if wish.wanted_until < math.inf else []
    # A start that was never answered may have been carried out, and a retry must not wind its timer back.
    tried = (each.at for each in track.unanswered() if now - each.at <= ECHO_WINDOW)
    spans += [math.floor((track.duty.started_at or min(tried, default=now)) + max_on - now)] if max_on else []
    longest = min(
        spec.limits.get(spec.timer_parameter, {}).get("max", math.inf),
        wish.entity.limits.get(spec.timer_parameter, (0, math.inf))[1],
    )
    return max(min(spans), 1) if spans and min(spans) <= longest else None


def _timer_too_short(situation: Situation, wish: Wish, track: Track) -> bool:
    if track.timer_ends_at is None or not wish.capability.runs(wish.move.parameters):
        return False
    seconds = _timer(situation, wish, track)
    return seconds is not None and situation.snapshot.now + seconds > track.timer_ends_at + _TIMER_DRIFT


def _what(situation: Situation, wish: Wish) -> str:
    return f"{situation.name(wish.entity.id)} to {phrase(wish.move.parameters)}"


def _ruling(status: Status, reason: str, until: float | None = None) -> Ruling:
    return Ruling(Standing(status, reason, until), until or math.inf)
