"""What a remote's goal remembers from one press to the next. None of it is stored: a restart ends a hold."""

from collections.abc import Mapping
from typing import NamedTuple

from engine_sdk import ConditionV1, Value
from engine_sdk.remote import Gesture, Intent

Targets = Mapping[str, Mapping[str, Value]]
"""By entity, a command's parameters."""


class HeardPress(NamedTuple):
    action: str
    gesture: Gesture
    source_id: str
    at: float


class PressRequest(NamedTuple):
    """What a press asks for: targets for what the remote controls, or else one of a key's conditions."""

    action: str
    at: float
    targets: Targets
    choice: ConditionV1 | None = None
    written: str = ""
    """The whole of that condition, of which `choice` may be one alternative."""
    refused: tuple[tuple[str, str], ...] = ()
    """The entities that a protective goal has kept it from, each with the reason."""


class HeldKey(NamedTuple):
    action: str
    intent: Intent
    began_at: float
    starts: Mapping[str, float]
    """By entity, the level from which it is being turned."""
    next_at: float
    """When the next step is due. Infinity once there is none, though the key may still be down."""


class RemoteState(NamedTuple):
    """What a remote's goal remembers between presses."""

    heard: HeardPress | None = None
    """The latest action, whatever came of it."""
    request: PressRequest | None = None
    hold: HeldKey | None = None
    undecided: HeardPress | None = None
    """A key that is down, and whose click counts only if it comes up before it is held."""
    direction: Intent = Intent.NOTHING
    """Which way a key that goes both ways went last."""
    streak: int = 0
    """Presses with no pause between them."""
