"""The journal's entries and the hash that ties each to the one before."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from engine_sdk.frozen import quick_init


class EntryKind(StrEnum):
    """What a journal entry is about. The values are stored."""

    OWNER = "owner"
    """An operation that a person, or a plugin on their behalf, carried out."""
    STATUS = "status"
    INTENT = "intent"
    """Proposal, request, policy decision, authorization and attempt, before the command leaves."""
    OUTCOME = "outcome"
    SHADOW = "shadow"
    """What would have been sent, in the mode `observe`."""
    MOVED = "moved"
    """A device changed, and not at the hub's word."""
    MILESTONE = "milestone"
    NOTE = "note"


class JournalRow(NamedTuple):
    sequence: int
    at: float
    kind: str
    goal: str | None
    entity: str | None
    position: int
    hash: bytes
    body: str


@quick_init
@dataclass(frozen=True, slots=True)
class ChainEnd:
    """The end of a chain, or of the part of it that was pruned."""

    sequence: int = 0
    position: int = 0
    hash: str = ""

    @classmethod
    def of(cls, row: JournalRow) -> "ChainEnd":
        return cls(row.sequence, row.position, row.hash.hex())

    def extend(self, at: float, kind: str, goal: str | None, entity: str | None, body: str) -> JournalRow:
        sequence = self.sequence + 1
        content = "\0".join((self.hash, str(sequence), repr(at), kind, goal or "", entity or "", body)).encode()
        digest = hashlib.sha256(content).digest()
        return JournalRow(sequence, at, kind, goal, entity, self.position + len(content), digest, body)

    def leads_to(self, row: JournalRow) -> bool:
        return self.extend(row.at, row.kind, row.goal, row.entity, row.body) == row
