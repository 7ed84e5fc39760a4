"""A phone that tells whether it is at home."""

# ruff: noqa: RUF009  (a Cause is a descriptor, not a shared default)

from dataclasses import dataclass

from engine_sdk import Value
from engine_sdk.properties import TEXT
from integrations.simulator.device import Device, SimulatedPart
from integrations.simulator.physics import ReactiveAttribute


@dataclass(eq=False, repr=False, kw_only=True)
class Phone(Device):
    """A phone that, like a real one, reports only when it arrives or leaves."""

    home: ReactiveAttribute[bool] = ReactiveAttribute(True)
    check_in: float | None = None
    silent_after: float | None = 0
    suggests_area: bool = False

    def state(self) -> dict[str, Value]:
        return {"value": "home" if self.home else "not_home"}

    def _main_part(self) -> SimulatedPart:
        return SimulatedPart("", "device_tracker", {"value": TEXT})
