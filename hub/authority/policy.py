"""Deny by default. Every test runs, every reason is kept, and the strongest outcome wins."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from engine_sdk import ActionRequestV1, EntityV1, PolicyDecisionV1, PolicyOutcome, PrivacyClass, RiskClass
from hub.authority.mandate import FamilyContract, Mandate
from hub.plugins.registry import Capability
from hub.plugins.schemas import Schema
from hub.words import spell

ALLOW = PolicyOutcome.ALLOW
DENY = PolicyOutcome.DENY
DEFER = PolicyOutcome.DEFER
ASK = PolicyOutcome.REQUIRE_APPROVAL
_STRENGTH = (ALLOW, ASK, DEFER, DENY)


class Objection(NamedTuple):
    """One reason to deny or defer a request, or to ask for approval."""

    outcome: PolicyOutcome
    reason: str
    until: float | None = None


@dataclass(slots=True)
class PolicyInput:
    """The facts that policy judges by: the request, its mandate, the time, the mode's epoch and any approval."""

    request: ActionRequestV1
    entity: EntityV1
    capability: Capability
    mandate: Mandate | None
    now: float
    wall: float | None
    """None while the clock is not trusted."""
    mode_epoch: int
    approved: bool = False
    """The owner has just approved this very move."""


def decide(inputs: PolicyInput, circumstances: Iterable[Objection] = ()) -> PolicyDecisionV1:
    """Decide whether a request may be sent.

    `circumstances` are the objections of a goal's constraint and a device's run and rest limits.
    """
    if inputs.mandate is None:
        objections = [Objection(DENY, "there is no mandate")]
    else:
        objections = [
            *_validity(inputs, inputs.mandate),
            *_coverage(inputs, inputs.mandate),
            *_bounds(inputs, inputs.mandate),
        ]
        objections += circumstances
    id = f"policy:{inputs.request.proposal_id}"
    if not objections:
        return PolicyDecisionV1(id, inputs.request.id, ALLOW)
    objections.sort(key=lambda objection: _STRENGTH.index(objection.outcome), reverse=True)
    outcome = objections[0].outcome
    ends = [objection.until for objection in objections if objection.outcome is DEFER and objection.until is not None]
    reasons = tuple(objection.reason for objection in objections)
    until = max(ends) if ends and outcome is DEFER else None
    return PolicyDecisionV1(id, inputs.request.id, outcome, reasons, until)


def _validity(inputs: PolicyInput, mandate: Mandate) -> Iterator[Objection]:
    if mandate.revoked:
        yield Objection(DENY, "the mandate was revoked")
    if mandate.binding and mandate.binding.mode_epoch != inputs.mode_epoch:
        yield Objection(DENY, "the mode has changed since a strategy proposed it")
    if inputs.wall is None:
        if mandate.valid_from is not None or mandate.valid_until is not None:
            yield Objection(DEFER, "the mandate has dates, and the clock is not set")
        return
    if mandate.valid_from is not None and inputs.wall < mandate.valid_from:
        yield Objection(DEFER, "the mandate has not begun", inputs.now + mandate.valid_from - inputs.wall)
    if mandate.valid_until is not None and inputs.wall >= mandate.valid_until:
        yield Objection(DENY, "the mandate has expired")


def _coverage(inputs: PolicyInput, mandate: Mandate) -> Iterator[Objection]:
    request = inputs.request
    spec = inputs.capability.spec
    for what, covered, name in (
        ("plugin", mandate.plugins, request.plugin_id),
        ("target", mandate.targets, request.target_id),
        ("entity", mandate.entities, request.entity_id),
        ("family", mandate.families, request.capability_family),
    ):
        if name not in covered:
            yield Objection(DENY, f"the mandate does not cover the {what} {name}")
    if contract := mandate.contracts.get(spec.family):
        new = (f"the parameter {name} was not granted" for name in request.parameters if not contract.grants(name))
        if breach := contract.breach(spec) or next(new, None):
            yield Objection(DENY, f"{breach}; run engine setup --rebind")
    if spec.opaque or not spec.mutates:
        yield Objection(DENY, f"{spec.family} is opaque, and so read-only")
    if (
        spec.privacy_class in (PrivacyClass.SENSITIVE, PrivacyClass.CAMERA)
        and spec.privacy_class not in mandate.privacy
    ):
        yield Objection(DENY, f"{spec.family} is {spec.privacy_class}, which the mandate does not allow")
    permitted = inputs.approved or mandate.limits.get("allow_high_risk")
    if not permitted and _is_high_risk(inputs, contract):
        yield Objection(ASK, "this is high risk")


def _is_high_risk(inputs: PolicyInput, contract: FamilyContract | None) -> bool:
    """Return whether the request is high risk.

    What was high risk when the owner agreed stays so, whatever an upgrade says.
    """
    capability = inputs.capability
    parameters = inputs.request.parameters
    if capability.risk(parameters) is RiskClass.HIGH:
        return True
    if contract is None or contract.fingerprint:
        return False
    agreed = contract.high_risk_schema
    changed = bool(agreed) and agreed != capability.spec.high_risk_schema
    return contract.risk is RiskClass.HIGH or (changed and Schema(agreed).fault(parameters) is None)


def _bounds(inputs: PolicyInput, mandate: Mandate) -> Iterator[Objection]:
    for name, value in inputs.request.parameters.items():
        if isinstance(value, bool) or not isinstance(value, int | float):
            continue
        declared = inputs.capability.spec.limits.get(name, {})
        own_low, own_high = inputs.entity.limits.get(name, (None, None))
        lows = (mandate.limits.get(f"parameters.{name}.min"), declared.get("min"), own_low)
        highs = (mandate.limits.get(f"parameters.{name}.max"), declared.get("max"), own_high)
        if not value >= (low := max((limit for limit in lows if limit is not None), default=value)):
            yield Objection(DENY, f"{name} {spell(value)} is below its limit of {spell(low)}")
        if not value <= (high := min((limit for limit in highs if limit is not None), default=value)):
            yield Objection(DENY, f"{name} {spell(value)} is above its limit of {spell(high)}")
