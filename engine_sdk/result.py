"""What came of a request. A receipt says it was sent; only an effect says it worked."""

from dataclasses import dataclass
from enum import StrEnum

from engine_sdk.frozen import quick_init


class ExecutionStateV2(StrEnum):
    REQUESTED = "requested"
    ACCEPTED = "accepted"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    PARTIAL = "partial"
    FAILED = "failed"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"

    @property
    def terminal(self) -> bool:
        return self not in (ExecutionStateV2.REQUESTED, ExecutionStateV2.ACCEPTED, ExecutionStateV2.RUNNING)


@quick_init
@dataclass(frozen=True, slots=True)
class ExecutionReceiptV2:
    """An executor's word on how sending a request went. It is no proof of an effect."""

    request_id: str
    authorization_id: str
    state: ExecutionStateV2
    error: str | None = None
    """Why it failed, in words for the owner."""
    external_handle: str | None = None
    takes_seconds: float = 0
    """How long the device will take over it, as in a fade. Until then nothing is sent again, or judged."""


@quick_init
@dataclass(frozen=True, slots=True)
class EffectDeltaV1:
    """An oracle's ruling, from readings taken after the command."""

    achieved: bool | None
    """None is unknown."""
    measured: bool = False
    """Something other than the device's own word bears it out."""
    detail: str = ""
    warning: str | None = None
    """A measurement that disagrees with the device."""
    provisional: bool = False
    """A measurement is still to come: ask once more at the request's deadline."""
