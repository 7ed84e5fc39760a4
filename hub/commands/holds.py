"""How long goals leave a device alone after a person has moved it. Pure."""

from engine_sdk import Handling
from hub.commands.command import SECURED_YIELD, Parameters, Yielding
from hub.commands.device import DeviceState


def secures(handling: Handling, parameters: Parameters) -> bool:
    return bool(handling.secured) and handling.secured.items() <= parameters.items()


def yield_seconds(yielding: Yielding, handling: Handling, parameters: Parameters) -> float:
    return SECURED_YIELD if not yielding.stated and secures(handling, parameters) else yielding.seconds


def hold_ends(device: DeviceState, yielding: Yielding, seconds: float, now: float) -> float | None:
    """When the actor may move the device again, if a person holds it now."""
    moved_at = device.moved_by_hand_at
    if moved_at is None or moved_at < yielding.since:
        return None
    return moved_at + seconds if now < moved_at + seconds else None
