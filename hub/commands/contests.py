"""A device that keeps undoing what a protective goal sets. The goal does not yield, so the owner must hear."""

from typing import NamedTuple

from hub.commands.command import Command, Parameters
from hub.commands.device import DeviceState

TELL_AT = 2  # once may be a person who did not know
CALM_AFTER = 600.0


class _Contest(NamedTuple):
    parameters: Parameters
    rounds: int
    at: float


class Contests:
    """Counts how often in a row each entity has had to be put back."""

    def __init__(self) -> None:
        self._contests: dict[str, _Contest] = {}

    def is_news(self, command: Command, device: DeviceState, now: float) -> bool:
        """Count a command that is about to be sent. True once for each contest."""
        terms = command.terms
        moved_at = device.moved_by_hand_at
        earlier = device.sent()[-1:]
        if not (terms and terms.claim.firm and moved_at and earlier):
            return False
        if earlier[0].parameters != command.parameters or not terms.since <= earlier[0].sent_at <= moved_at:
            return False
        last = self._contests.get(command.entity_id)
        goes_on = last and last.parameters == command.parameters and now - last.at <= CALM_AFTER
        rounds = last.rounds + 1 if last and goes_on else 1
        self._contests[command.entity_id] = _Contest(command.parameters, rounds, now)
        return rounds == TELL_AT
