"""What the strategies have proposed, and the owner's answer."""

from engine_sdk import canonical_data
from hub.actors import OWNER, Actor
from hub.autonomy.records import Proposal, ProposalStatus
from hub.control.autonomy.enrollments import find
from hub.control.hub import Hub
from hub.control.results.autonomy import ProposalInfo, ProposalList
from hub.errors import Cause, Refusal

MAX_REASON = 500


async def proposals(hub: Hub) -> ProposalList:
    return {"proposals": [shown(hub, proposal) for proposal in hub.strategies.proposals.by_id.values()]}


async def inspect(hub: Hub, id: str) -> ProposalInfo:
    return shown(hub, find(hub.strategies.proposals.by_id, id, "proposal"))


async def approve(hub: Hub, id: str, *, actor: Actor = OWNER) -> ProposalInfo:
    """Approve a proposal. If a fresh look gives another answer, this one is superseded and the new one waits."""
    proposal = _pending(hub, id)
    hub.journal.did(actor, f"approved proposal {proposal.id}, to {proposal.text}")
    await hub.strategies.approve(proposal.id)
    answered = shown(hub, hub.strategies.proposals.by_id.get(proposal.id, proposal))
    await hub.store.save()
    return answered


async def reject(hub: Hub, id: str, reason: str = "", *, actor: Actor = OWNER) -> ProposalInfo:
    """Reject a proposal. It is not made again until the strategy has given another answer."""
    proposal = _pending(hub, id)
    hub.journal.did(actor, f"rejected proposal {proposal.id}, to {proposal.text}")
    hub.strategies.proposals.settle(proposal.id, ProposalStatus.REJECTED, reason[:MAX_REASON])
    hub.runtime.watches.wake()
    answered = shown(hub, hub.strategies.proposals.by_id[proposal.id])
    await hub.store.save()
    return answered


def _pending(hub: Hub, id: str) -> Proposal:
    proposal = find(hub.strategies.proposals.by_id, id, "proposal")
    if proposal.status is not ProposalStatus.PENDING_APPROVAL:
        raise Refusal(Cause.CONFLICT, f"proposal {proposal.id} is {proposal.status}, and waits for no answer")
    return proposal


def shown(hub: Hub, proposal: Proposal) -> ProposalInfo:
    evaluation = proposal.evaluation
    return {
        "id": proposal.id,
        "enrollment": evaluation.enrollment_id,
        "at": hub.moment(evaluation.at),
        "status": proposal.status,
        "reason": proposal.reason,
        "text": proposal.text,
        "rationale": evaluation.decision.rationale,
        "evidence": list(proposal.evidence),
        "evaluation": canonical_data(evaluation),
    }
