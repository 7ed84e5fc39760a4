"""The last check: a command becomes a proposal and a request, and policy allows or refuses that. Pure."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from engine_sdk import (
    ActionRequestV1,
    AutonomyModeV1,
    ContractError,
    InvocationModeV2,
    PolicyDecisionV1,
    ProposedActionV1,
    RiskClass,
)
from hub.actors import IN_PERSON, ActorKind
from hub.authority import policy
from hub.authority.admission import concretize
from hub.authority.run_limits import run_objections
from hub.commands import pacing
from hub.commands.check_input import CheckInput
from hub.commands.command import Verdict
from hub.commands.machine import CommandState, CommandTraits
from hub.commands.verdicts import change_in_words, verdict_of_attempt
from hub.plugins.hosted import PluginFault
from hub.reasons import Reason

AFTER_A_FAULT = 30.0
PERSON_TRIES = 3
_FIRST_PROGRESS = 5.0  # a device that is known to report its travel does so within this


class Clearance(NamedTuple):
    """A request that policy has allowed, in the SDK's records."""

    proposal: ProposedActionV1
    request: ActionRequestV1
    decision: PolicyDecisionV1
    earlier: CommandState | None
    """The attempt that it repeats."""


class CircleError(ContractError):
    """The goal was stopped for setting house values in a circle."""


def admit(inputs: CheckInput, ongoing: CommandState | None, *, approved: bool) -> tuple[Verdict, Clearance | None]:
    """Turn the command into a proposal and a request, and put that to policy."""
    command = inputs.command
    snapshot = inputs.snapshot
    capability = inputs.capability
    cause = inputs.command.cause
    parameters: Mapping[str, Any] = command.parameters
    if seconds := timer_seconds(inputs):
        parameters = {**parameters, capability.spec.timer_parameter: seconds}
    if _may_fade(inputs):
        parameters = {**parameters, inputs.handling.fade_parameter: command.fade}
    proposal = ProposedActionV1(
        id=inputs.id,
        goal_id=command.actor.goal_id or f"({command.actor.name})",
        desired_effect_id=cause.effect_id,
        capability_family=capability.spec.family,
        target_id=inputs.entity.target_id,
        entity_id=command.entity_id,
        semantic_parameters=parameters,
        snapshot_id=snapshot.id,
        proposed_by=cause.proposed_by or command.actor.name,
        rationale=cause.rationale,
        autonomy_binding=inputs.mandate.binding,
    )
    try:
        request = concretize(proposal, snapshot, capability)
    except CircleError as circle:
        return Verdict(Reason.CIRCLE, str(circle), again_at=snapshot.now + AFTER_A_FAULT), None
    except (ContractError, PluginFault) as fault:
        text = f"{inputs.name} cannot be set: {fault}"
        return Verdict(Reason.PLUGIN_FAULT, text, again_at=snapshot.now + AFTER_A_FAULT, detail=text), None
    wall = snapshot.wall if inputs.clock_trusted else None
    facts = policy.PolicyInput(
        request, inputs.entity, capability, inputs.mandate, snapshot.now, wall, inputs.mode_epoch, approved
    )
    decision = policy.decide(facts, _circumstances(inputs))
    if decision.outcome is not policy.ALLOW:
        return _refused(inputs, decision), None
    clearance = Clearance(proposal, request, decision, ongoing)
    if inputs.mode is AutonomyModeV1.OBSERVE:
        return Verdict(Reason.OBSERVING, f"it would set {change_in_words(inputs)}"), clearance
    verdict = (
        verdict_of_attempt(inputs, ongoing._replace(tries=ongoing.tries + 1))
        if ongoing and ongoing.tries
        else Verdict(Reason.SENDING, f"setting {change_in_words(inputs)}")
    )
    if verdict.code is Reason.STALLED:
        verdict = Verdict(Reason.SENDING, f"setting {change_in_words(inputs)}")
    return Verdict(verdict.code, verdict.text, sent=True, stands=True, detail=verdict.detail), clearance


def _circumstances(inputs: CheckInput) -> Iterator[policy.Objection]:
    """The objections that follow from the goal's constraint, and from how long the device has run or rested."""
    command = inputs.command
    capability = inputs.capability
    terms = inputs.command.terms
    if terms:
        yield from terms.constraint()
    stops = capability.rests(command.parameters)
    overrules_min_on = terms.protective if terms else command.actor.kind is ActorKind.HUB
    if inputs.limits.limits_runs and capability.rest and not (stops and overrules_min_on):
        opposite = (sent.sent_at for sent in inputs.device.unanswered() if capability.rests(sent.parameters) != stops)
        yield from run_objections(
            inputs.device.duty, inputs.limits, stops, max(opposite, default=None), inputs.snapshot.now
        )


def _refused(inputs: CheckInput, decision: PolicyDecisionV1) -> Verdict:
    what = change_in_words(inputs)
    why = "; ".join(decision.reasons)
    if decision.outcome is policy.DENY:
        return Verdict(Reason.DENIED, f"it may not set {what}: {why}", detail=why)
    if decision.outcome is policy.DEFER:
        text = f"it waits to set {what}: {why}"
        return Verdict(Reason.DEFERRED, text, decision.until, decision.until or math.inf, detail=why)
    if inputs.mode is AutonomyModeV1.OBSERVE:
        return Verdict(Reason.OBSERVING, f"it would ask for approval to set {what}")
    return Verdict(Reason.NEEDS_APPROVAL, f"it needs approval to set {what}: {why}", proposal_id=inputs.id)


def timer_seconds(inputs: CheckInput) -> int | None:
    """The seconds for the device's own timer, so that the run ends on time even if the hub is dead by then."""
    spec = inputs.capability.spec
    now = inputs.snapshot.now
    terms = inputs.command.terms
    device = inputs.device
    if not (inputs.entity.has_timer and spec.timer_parameter and inputs.capability.runs(inputs.command.parameters)):
        return None
    contract = inputs.mandate.contracts.get(spec.family)
    if contract is None or not contract.grants(spec.timer_parameter):
        return None
    # The goal's end is rounded up and the limit down, so that neither is crossed.
    spans = [math.ceil(terms.wanted_until - now)] if terms and terms.wanted_until < math.inf else []
    if max_on := inputs.limits.max_on:
        # A start that was never answered may have been carried out, and a retry must not wind its timer back.
        tried = (sent.sent_at for sent in device.unanswered() if now - sent.sent_at <= pacing.ECHO_WINDOW)
        spans.append(math.floor((device.duty.started_at or min(tried, default=now)) + max_on - now))
    longest = min(
        spec.limits.get(spec.timer_parameter, {}).get("max", math.inf),
        inputs.entity.limits.get(spec.timer_parameter, (0, math.inf))[1],
    )
    return max(min(spans), 1) if spans and min(spans) <= longest else None


def _may_fade(inputs: CheckInput) -> bool:
    name = inputs.handling.fade_parameter
    family = inputs.capability.spec.family
    return inputs.command.fade is not None and name in inputs.entity.limits and inputs.mandate.grants(family, name)


def traits_of(inputs: CheckInput, request: ActionRequestV1) -> CommandTraits:
    """What the state machine needs to know of a cleared command and its device."""
    command = inputs.command
    spec = inputs.capability.spec
    handling = inputs.handling
    device = inputs.device
    properties = inputs.entity.properties
    travel = handling.travel_seconds
    if device.reports_travel:
        least_wait = min(travel, _FIRST_PROGRESS)
    else:  # how long a move takes depends on how far it is, if the device can stop anywhere
        least_wait = travel if handling.stoppable or device.answer_time is None else 0
    max_tries = None
    if command.actor.kind in IN_PERSON:  # asking in person is an approval, and that is for one command
        max_tries = 1 if inputs.capability.risk(request.parameters) is RiskClass.HIGH else PERSON_TRIES
    return CommandTraits(
        idempotent=spec.idempotent,
        toggles=inputs.entity.toggles,
        dangerous=handling.dangerous,
        stoppable=handling.stoppable,
        task=spec.invocation_mode is InvocationModeV2.TASK,
        answers=any(name in properties and not properties[name].event for name in command.parameters),
        settle=spec.settle_ms / 1000,
        travel=travel,
        least_wait=least_wait,
        fade=request.parameters.get(handling.fade_parameter, 0),
        answer_time=device.answer_time,
        max_tries=max_tries,
        approved=bool(command.terms and command.terms.approved),
    )
