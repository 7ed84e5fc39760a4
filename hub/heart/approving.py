"""A goal's requests to the owner. A yes is spent by one command, and a no stands until the guard changes."""

from collections.abc import Mapping, Sequence

from engine_sdk import AVAILABLE
from hub.authority.approvals import Approval
from hub.commands.command import Command, Verdict
from hub.heart.situation import GoalSituation
from hub.reasons import Reason
from hub.words import phrase


def follow_approvals(
    before: Mapping[str, Approval], commands: Sequence[Command], verdicts: Sequence[Verdict], situation: GoalSituation
) -> tuple[Mapping[str, Approval], Sequence[Verdict]]:
    """Return the approvals after these verdicts, and the verdicts with the owner's rejections applied."""
    now = situation.snapshot.now
    snapshot = situation.snapshot
    approvals = {id: approval for id, approval in before.items() if approval.answer == "rejected"}
    if now < situation.settling_until:  # a question stays open for a device that has yet to be heard
        approvals |= {id: approval for id, approval in before.items() if not snapshot.value(id, AVAILABLE)}
    answered = list(verdicts)
    for index, (command, verdict) in enumerate(zip(commands, verdicts, strict=True)):
        id = command.entity_id
        approval = before.get(command.entity_id)
        if approval and (approval.lapsed(now) or not approval.is_about(command.family, command.parameters)):
            approval = None
        if verdict.code is Reason.NEEDS_APPROVAL:
            approvals[id] = approval or Approval(verdict.proposal_id, command.family, command.parameters, now)
            if approvals[id].answer == "rejected":
                what = f"{situation.name(id)} to {phrase(command.parameters)}"
                answered[index] = Verdict(Reason.REJECTED, f"the owner said no to setting {what}")
        elif approval and not (verdict.sent or verdict.needless):
            approvals[id] = approval
    return approvals, answered
