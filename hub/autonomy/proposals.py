"""The strategies' proposals: the newest few hundred, and what became of each."""

from dataclasses import replace

from engine_sdk import Milestone
from hub.autonomy.records import PROPOSAL, Proposal, ProposalStatus
from hub.store.chain import EntryKind
from hub.store.journal import Journal
from hub.store.store import Store

MAX_KEPT = 200


class Proposals:
    """Stores the strategies' recent proposals, and what became of each."""

    def __init__(self, stored: dict[str, Proposal], store: Store, journal: Journal) -> None:
        self._store = store
        self._journal = journal
        self.by_id = dict(sorted(stored.items(), key=lambda pair: int(pair[0])))

    @property
    def next_id(self) -> str:
        return str(int(next(reversed(self.by_id), "0")) + 1)

    def add(self, proposal: Proposal) -> None:
        self.by_id[proposal.id] = proposal
        self._save(proposal)
        settled = [id for id, proposal in self.by_id.items() if proposal.status is not ProposalStatus.PENDING_APPROVAL]
        for id in settled[:-MAX_KEPT]:
            del self.by_id[id]
            self._store.put(PROPOSAL, id, None)

    def settle(self, id: str, status: ProposalStatus, reason: str = "") -> None:
        if (self.by_id[id].status, self.by_id[id].reason) != (status, reason):
            self.by_id[id] = replace(self.by_id[id], status=status, reason=reason)
            self._save(self.by_id[id])

    def _save(self, proposal: Proposal) -> None:
        self._store.put(PROPOSAL, proposal.id, proposal)
        said = f"The enrollment {proposal.evaluation.enrollment_id} proposes to {proposal.text}"
        if proposal.status is ProposalStatus.PENDING_APPROVAL:
            self._journal.announce(Milestone.APPROVAL_PENDING, f"{said}. The proposal has the id {proposal.id}.")
        elif proposal.status is not ProposalStatus.APPROVED:  # that lasts for an instant
            reason = f" ({proposal.reason})" if proposal.reason else ""
            self._journal.write(EntryKind.NOTE, {"text": f"{said}: {proposal.status}{reason}."})
