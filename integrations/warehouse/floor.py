"""The warehouse itself. It knows nothing of the hub, does no I/O, and is told the time."""

from dataclasses import dataclass, field
from enum import StrEnum

INCOMING = "incoming"
RESERVE = "reserve"
TRANSFER_SECONDS = 2.0
MAX_LOAD = 10
MAX_REMEMBERED = 100


class FloorFault(StrEnum):
    NONE = "none"
    JAM = "jam"
    """The carrier stops half way, and stays there until it is called off."""
    SPILL = "spill"
    """Every second item falls off, and the carrier does not notice."""


class Ending(StrEnum):
    DONE = "done"
    RAN_DRY = "ran_dry"
    CALLED_OFF = "called_off"


@dataclass
class Transfer:
    """One load that the carrier takes from one bin to the other."""

    request_id: str
    authorization_id: str
    source: str
    destination: str
    count: int
    began_at: float
    fault: str = FloorFault.NONE
    carried: int = 0
    ending: str | None = None

    def next_item_at(self) -> float | None:
        if self.ending or (self.fault == FloorFault.JAM and self.carried >= self.count // 2):
            return None
        return self.began_at + TRANSFER_SECONDS * (self.carried + 1) / self.count


@dataclass
class Floor:
    """The bins' counts and the carrier's transfers."""

    opening_stock: dict[str, int]
    counts: dict[str, int]
    picked: int = 0
    """All that orders have ever taken from the reserve."""
    revision: int = 0
    transfers: dict[str, Transfer] = field(default_factory=dict)
    """By idempotency key, oldest first. Only the last can be under way: there is one carrier."""

    @property
    def under_way(self) -> Transfer | None:
        last = next(reversed(self.transfers.values()), None)
        return last if last and not last.ending else None

    def begin(self, key: str, transfer: Transfer) -> None:
        self.transfers[key] = transfer
        for old in list(self.transfers)[:-MAX_REMEMBERED]:
            del self.transfers[old]

    def advance(self, now: float) -> None:
        """Carry every item that is due, however long nobody has looked."""
        while (transfer := self.under_way) and (due := transfer.next_item_at()) is not None and due <= now:
            self._carry_one(transfer)

    def restock(self, opening_stock: dict[str, int]) -> None:
        self.opening_stock = opening_stock
        self.counts = dict(opening_stock)
        self.revision += 1

    def pick(self) -> None:
        if self.counts[RESERVE]:
            self.counts[RESERVE] -= 1
            self.picked += 1
            self.revision += 1

    def _carry_one(self, transfer: Transfer) -> None:
        if not self.counts[transfer.source]:
            transfer.ending = Ending.RAN_DRY
            return
        spilled = transfer.fault == FloorFault.SPILL and transfer.carried % 2 == 0
        self.counts[transfer.source] -= 1
        self.counts[transfer.destination] += 0 if spilled else 1
        transfer.carried += 1
        self.revision += 1
        if transfer.carried == transfer.count:
            transfer.ending = Ending.DONE
