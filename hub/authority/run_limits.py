"""A device's `min_on`, `min_off` and `max_on`. They bind every goal, and people's own commands."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from hub.authority.policy import DEFER, Objection
from hub.settings import DeviceSettings
from hub.words import duration


@dataclass(slots=True)
class DutyCycle:
    """When an entity last started and stopped. Each instant errs on the side that keeps a limit."""

    running: bool | None = None
    started_at: float | None = None
    """The earliest that the present run can have begun. `max_on` counts from here."""
    seen_running_at: float | None = None
    """The latest that it can have begun, counting a start that was sent and never answered."""
    seen_resting_at: float | None = None
    overran: bool = False
    """The last run lasted as long as it may."""
    unanswered_start_at: float | None = None
    """A start was sent then, and the entity has said nothing since. It may be running."""

    def saw(self, running: bool, now: float, commanded_at: float | None, limits: DeviceSettings) -> None:
        if running and not self.running:
            self.started_at = commanded_at or now
            self.seen_running_at = now
            self.overran = False
        elif (self.running or self.unanswered_start_at) and not running:
            self.overran = now >= self.must_stop_at(limits) - 2  # a device's own timer may be a little early
            self.started_at = None
            self.seen_resting_at = now
        self.running = running
        self.unanswered_start_at = None

    def must_stop_at(self, limits: DeviceSettings) -> float:
        since = self.started_at or self.unanswered_start_at
        return math.inf if limits.max_on is None or since is None else since + limits.max_on

    def after_blind_reboot(self, now: float, limits: DeviceSettings) -> None:
        """Take the safe side after a reboot of unknown length: a rest starts over, and a run limit counts as spent."""
        if self.running and limits.max_on:
            self.started_at = self.seen_running_at = now - limits.max_on
        elif self.running:
            self.seen_running_at = now
        else:
            self.seen_resting_at = now


def run_objections(
    duty: DutyCycle, limits: DeviceSettings, stops: bool, unanswered_opposite_at: float | None, now: float
) -> Iterator[Objection]:
    """Why an entity may not be stopped, or started, yet.

    A command the other way that was never answered may have been carried out all the same.
    """
    if not stops and limits.max_on and now >= duty.must_stop_at(limits):
        yield Objection(DEFER, f"it has run for its limit of {duration(limits.max_on)}")
        return
    if stops:
        since = duty.seen_running_at if duty.running else None
        span = limits.min_on
        verb = "run"
    else:
        # With no rest given, a device that ran to its limit would otherwise start again at once.
        span = limits.min_off or (duty.overran and limits.max_on) or 0
        verb = "rest"
        since = None if duty.running else duty.seen_resting_at
    until = (
        max((instant for instant in (since, unanswered_opposite_at) if instant is not None), default=-math.inf) + span
    )
    if stops:
        until = min(until, duty.must_stop_at(limits))
    if span and now < until:
        yield Objection(DEFER, f"it must {verb} for {duration(span)}", until)
