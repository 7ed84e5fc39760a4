"""What the journal says of a command. It is all that `engine why` has to go on later."""

from typing import Any

from engine_sdk import PLAN, AttemptState, AuthorizationV1, EffectDeltaV1, ExecutionReceiptV2
from hub.commands.check_input import CheckInput
from hub.commands.clearance import Clearance
from hub.commands.machine import OPEN, CommandState, Landing, Phase
from hub.words import phrase, presentable
from hub.world.names import AREA
from hub.world.scope import Scope
from hub.world.world import World

MAX_READINGS = 40
MAX_OF_OTHERS = 4  # of the other things that a goal moves; in a large scene they would crowd out its guard
_STATES = {
    Phase.RECORDING: AttemptState.PREPARED,
    Phase.SENDING: AttemptState.PREPARED,
    Phase.IN_DOUBT: AttemptState.RECOVERY_REQUIRED,
    Phase.SUPERSEDED: AttemptState.SUPERSEDED,
    Phase.NOT_SENT: AttemptState.ABORTED_BEFORE_IO,
}


def attempt_state(phase: Phase) -> AttemptState:
    """The phase in the SDK's words."""
    return _STATES.get(phase, AttemptState.RECEIPT_RECORDED if phase in OPEN else AttemptState.EFFECT_RECONCILED)


def proposed(inputs: CheckInput, clearance: Clearance, scope: Scope, world: World) -> dict[str, Any]:
    """The proposal, and the readings it rested on: name, value, unit, grade, and the seconds since it was heard."""
    proposal = clearance.proposal
    snapshot = inputs.snapshot
    layout = world.layout
    own = ((proposal.entity_id, name) for name in proposal.semantic_parameters)
    derived = (key for key in scope.visible if key[0].startswith(AREA))
    planned = (key for key in snapshot.observations if key[0] == PLAN)
    keys = [key for key in dict.fromkeys((*planned, *derived, *own, *scope.inputs)) if key in snapshot.observations]
    if len(keys) > MAX_OF_OTHERS:
        others = set(inputs.mandate.entities) - {proposal.entity_id}
        left_out = set([key for key in keys if key[0] in others][MAX_OF_OTHERS:])
        keys = [key for key in keys if key not in left_out]
    readings = []
    for key in keys[:MAX_READINGS]:
        seen = snapshot.observations[key]
        spec = world.spec(key)
        age = round(snapshot.now - seen.observed_at, 1) if seen.observed_at else None
        readings.append((layout.reading_name(key), presentable(seen.value, spec), spec and spec.unit, seen.grade, age))
    return {
        "text": f"set {inputs.name} to {phrase(proposal.semantic_parameters, inputs.entity)}",
        "purpose": inputs.command.cause.purpose,
        "effect": proposal.desired_effect_id,
        "by": proposal.proposed_by,
        "rationale": proposal.rationale,
        "readings": readings,
        "mandate": inputs.mandate.id,
    }


def intent(clearance: Clearance, authorization: AuthorizationV1, state: CommandState) -> dict[str, Any]:
    """The rest of the lifecycle. What the decision and the authorization copy from the request stands once."""
    return {
        "request": clearance.request,
        "policy": clearance.decision.outcome,
        "authorization": {
            "sha256": authorization.request_sha256,
            "epoch": authorization.mode_epoch,
            "seconds": round(authorization.expires_at - state.sent_at, 3),
        },
        "attempt": state.id,
        "try": state.tries,
    }


def outcome(
    state: CommandState, was: Phase, receipt: ExecutionReceiptV2 | None, ruling: EffectDeltaV1 | None, detail: str
) -> dict[str, Any]:
    """`was` is the phase in which the attempt ended, and `ruling` is None if no oracle ended it."""
    if state.phase is Phase.DONE and state.landing is Landing.NEAR:
        result = "reported"
        detail = f"as near as it gets: {detail}"
    elif state.phase is Phase.DONE:
        result = "measured" if ruling and ruling.measured else "reported"
    else:
        result = "unknown" if state.phase in (Phase.UNCONFIRMED, Phase.SUPERSEDED, Phase.NOT_SENT) else "no_effect"
    if state.phase in (Phase.JAMMED, Phase.STALLED, Phase.REVERSED, Phase.OVERRULED):
        detail = state.detail
    closed = state.phase is Phase.UNCONFIRMED and (ruling is None or was is Phase.IN_DOUBT)
    texts = dict.fromkeys((receipt.error if receipt else None, detail, ruling.warning if ruling else None))
    return {
        "attempt": state.id,
        "state": AttemptState.CLOSED_UNKNOWN if closed else attempt_state(state.phase),
        "phase": state.phase,
        "receipt": receipt.state if receipt and state.phase is not Phase.NOT_SENT else None,
        "result": result,
        "text": "; ".join(filter(None, texts))[:1000],
    }
