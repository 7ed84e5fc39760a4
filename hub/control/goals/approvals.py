"""Requests that policy sent to the owner."""

from collections.abc import Iterator
from typing import Literal

from hub.actors import OWNER, Actor
from hub.authority.approvals import Approval
from hub.control.hub import Hub
from hub.control.results.goals import AnsweredApproval, ApprovalInfo, ApprovalList
from hub.errors import Cause, Refusal
from hub.heart.goal_index import ActiveGoal
from hub.words import phrase, suggestion


async def approvals(hub: Hub) -> ApprovalList:
    return {"approvals": [_shown(hub, *pending) for pending in _pending(hub)]}


async def approve(hub: Hub, id: str, *, actor: Actor = OWNER) -> AnsweredApproval:
    """The goal then takes a fresh look, and acts only if it still wants that very move. It gets one command."""
    return await _answer(hub, id, "approved", actor)


async def reject(hub: Hub, id: str, *, actor: Actor = OWNER) -> AnsweredApproval:
    """The goal does not ask again until its guard changes, or it is released."""
    return await _answer(hub, id, "rejected", actor)


def _pending(hub: Hub) -> Iterator[tuple[ActiveGoal, str, Approval]]:
    for active_goal in hub.heart.goals.values():
        yield from (
            (active_goal, id, approval)
            for id, approval in active_goal.record.approvals.items()
            if approval.answer == "pending"
        )


def _shown(hub: Hub, active_goal: ActiveGoal, entity_id: str, approval: Approval) -> ApprovalInfo:
    return {
        "id": approval.id,
        "goal": active_goal.id,
        "device": hub.layout.name(entity_id),
        "parameters": dict(approval.parameters),
        "text": f"set {hub.layout.called(entity_id)} to {phrase(approval.parameters)}",
        "asked_at": hub.moment(hub.clock.wall_at(approval.asked_at)),
    }


async def _answer(hub: Hub, id: str, answer: Literal["approved", "rejected"], actor: Actor) -> AnsweredApproval:
    hub.heart.catch_up()
    pending = {pending[2].id: pending for pending in _pending(hub)}
    if id not in pending:
        raise Refusal(Cause.UNKNOWN_NAME, f"no approval {id[:80]!r} is waiting{suggestion(id, pending)}")
    active_goal, entity_id, approval = pending[id]
    shown = _shown(hub, active_goal, entity_id, approval)
    hub.journal.did(actor, f"{answer} the request to {shown['text']}", active_goal.id, entity_id)
    hub.heart.answer(active_goal.id, entity_id, answer)
    await hub.store.save()
    return {**shown, "answer": answer}
