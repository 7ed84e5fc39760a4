"""From a command to a checked proposal and an exact request; and, once policy allows, an authorization."""

from dataclasses import replace
from datetime import datetime

from engine_sdk import (
    ActionRequestV1,
    AuthorizationV1,
    ConditionV1,
    ContractError,
    InvocationModeV2,
    PolicyDecisionV1,
    PolicyOutcome,
    ProposedActionV1,
    WorldSnapshotV2,
)
from hub.authority.mandate import Mandate
from hub.goals.evaluation import Evaluation
from hub.goals.shapes import check_shape
from hub.plugins.registry import Capability


def concretize(proposal: ProposedActionV1, snapshot: WorldSnapshotV2, capability: Capability) -> ActionRequestV1:
    """Have the plugin's controller turn a proposal into an exact request, and check the result.

    Raises `ContractError` if the proposal or the request is not valid, and `PluginFault` if the plugin fails.
    """
    spec = capability.spec
    if spec.invocation_mode is InvocationModeV2.STREAM:
        raise ContractError(f"{spec.family} is a stream, which is read and not commanded")
    if fault := capability.effect_schema.fault(proposal.semantic_parameters):
        raise ContractError(f"the proposal does not fit {spec.family}: {fault.message}")
    request = capability.owner.call(capability.controller.concretize, proposal, snapshot, spec)
    if not isinstance(request, ActionRequestV1) or _identity(request) != (
        *(proposal.id, proposal.goal_id, proposal.target_id, proposal.entity_id, spec.family, spec.id),
        *(capability.owner.manifest.id, snapshot.id, snapshot.revision, snapshot.target_revisions[proposal.target_id]),
        spec.invocation_mode,
    ):
        raise ContractError("the plugin's controller changed what the request is about")
    if request.autonomy_binding != proposal.autonomy_binding:
        request = replace(request, autonomy_binding=proposal.autonomy_binding)
    try:
        _ = request.sha256  # hashing raises for anything that is not JSON
        for precondition in request.preconditions:
            check_shape(precondition.condition)
        overdue = deadline(request, snapshot, capability) <= snapshot.now
    except (TypeError, ValueError) as error:
        raise ContractError(f"the request is malformed: {error}") from None
    if fault := capability.input_schema.fault(request.parameters):
        raise ContractError(f"the request does not fit {spec.family}: {fault.message}")
    if overdue:
        raise ContractError("the request's deadline has passed")
    if not preconditions_hold(request, snapshot, capability):
        raise ContractError("a precondition of the request is not known to hold")
    return request


def _identity(request: ActionRequestV1) -> tuple[object, ...]:
    return (
        *(request.proposal_id, request.goal_id, request.target_id, request.entity_id),
        *(request.capability_family, request.capability_id, request.plugin_id),
        *(request.snapshot_id, request.world_revision, request.target_revision, request.invocation_mode),
    )


def preconditions_hold(request: ActionRequestV1, snapshot: WorldSnapshotV2, capability: Capability) -> bool:
    if not (capability.spec.preconditions or request.preconditions):
        return True
    return all(snapshot.value(request.entity_id, name) is True for name in capability.spec.preconditions) and all(
        Evaluation(snapshot, {}).truth(_about(condition.entity_id, condition.condition))
        for condition in request.preconditions
    )


def _about(entity_id: str, node: ConditionV1) -> ConditionV1:
    return replace(node, args=tuple(_about(entity_id, arg) for arg in node.args), entity_id=node.entity_id or entity_id)


def deadline(request: ActionRequestV1, snapshot: WorldSnapshotV2, capability: Capability) -> float:
    """The request's deadline as an instant, so that no jump of the clock can stretch it."""
    asked = datetime.fromisoformat(request.deadline_at).timestamp() - snapshot.wall
    return snapshot.now + min(asked, capability.spec.deadline_ms / 1000)


def authorize(
    request: ActionRequestV1,
    decision: PolicyDecisionV1,
    mandate: Mandate,
    snapshot: WorldSnapshotV2,
    capability: Capability,
    mode_epoch: int,
) -> AuthorizationV1:
    if decision.outcome is not PolicyOutcome.ALLOW or decision.request_id != request.id:
        raise ContractError("only a request that policy allowed can be authorized")
    expires_at = deadline(request, snapshot, capability)
    if mandate.valid_until is not None:
        expires_at = min(expires_at, snapshot.now + mandate.valid_until - snapshot.wall)
    return AuthorizationV1(
        id=f"authorization:{request.proposal_id}",
        request_id=request.id,
        request_sha256=request.sha256,
        policy_decision_id=decision.id,
        mandate_id=mandate.id,
        target_id=request.target_id,
        entity_id=request.entity_id,
        capability_id=request.capability_id,
        snapshot_id=request.snapshot_id,
        mode_epoch=mode_epoch,
        expires_at=expires_at,
        limits=mandate.limits,
        autonomy_binding=request.autonomy_binding,
    )
