"""What a remote naturally does to each kind of device in a home."""

from dataclasses import replace

from engine_sdk import EntityV1
from engine_sdk.remote import Control, Gesture
from integrations.home.gestures import gesture_of
from integrations.home.kinds import KINDS

_CONTROLS = {family: kind.remote for family, kind in KINDS.items() if kind.remote}


class HomeRemotes:
    """The `RemoteRules` of a home."""

    def gesture(self, action: str) -> Gesture:
        return gesture_of(action)

    def control(self, entity: EntityV1) -> Control | None:
        control = next((_CONTROLS[family] for family in entity.families if family in _CONTROLS), None)
        return _with_modes(control, entity) if control and "mode" in control.off else control


def _with_modes(control: Control, thermostat: EntityV1) -> Control:
    """Return the control with the modes that switch this thermostat on and off.

    One that can both heat and cool is switched on only in a mode that chooses between the two itself.
    """
    modes = spec.options if (spec := thermostat.properties.get("mode")) else ()
    both = "heat" in modes and "cool" in modes
    running = [mode for mode in (*(() if both else ("heat", "cool")), "heat_cool", "auto") if mode in modes]
    return replace(control, on={"mode": running[0]} if running else {}, off=control.off if "off" in modes else {})
