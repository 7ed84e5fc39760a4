"""What a remote naturally does to each kind of device in a home."""

from dataclasses import replace

from engine_sdk import EntityV1
from engine_sdk.remote import Control, Dial, Gesture
from integrations.home.gestures import gesture_of

_SWITCHED = Control(on={"on": True}, off={"on": False})
_OPENED = Control(
    on={"open": True}, off={"open": False}, stop={"stop": True}, travels=True, level=Dial("position", 10, 0, 0)
)
_CONTROLS = {
    "home.light": replace(
        _SWITCHED,
        level=Dial("brightness", step=10, held_per_second=15, held_at_most=100, starts=True),
        tone=Dial("color_temperature", step=400, held_per_second=600, held_at_most=4500),
    ),
    "home.switch": _SWITCHED,
    "home.siren": _SWITCHED,
    "home.fan": replace(_SWITCHED, level=Dial("speed", step=25, held_per_second=15, held_at_most=100, starts=True)),
    "home.humidifier": replace(_SWITCHED, level=Dial("target_humidity", step=5, held_per_second=5, held_at_most=20)),
    "home.cover": _OPENED,
    "home.gate": replace(_OPENED, level=None),
    "home.valve": replace(_OPENED, stop={}),
    "home.lock": Control(on={"locked": True}, off={"locked": False}),
    "home.climate": Control(off={"mode": "off"}, level=Dial("setpoint", step=0.5, held_per_second=1, held_at_most=3)),
    "home.media": Control(
        on={"playing": True}, off={"playing": False}, level=Dial("volume", step=5, held_per_second=6, held_at_most=25)
    ),
}


class HomeRemotes:
    """The `RemoteRules` of a home."""

    def gesture(self, action: str) -> Gesture:
        return gesture_of(action)

    def control(self, entity: EntityV1) -> Control | None:
        control = next((_CONTROLS[family] for family in entity.families if family in _CONTROLS), None)
        return _with_modes(control, entity) if control and "mode" in control.off else control


def _with_modes(control: Control, thermostat: EntityV1) -> Control:
    """One that can both heat and cool is switched on only in a mode that chooses between the two itself."""
    modes = spec.options if (spec := thermostat.properties.get("mode")) else ()
    both = "heat" in modes and "cool" in modes
    running = [mode for mode in (*(() if both else ("heat", "cool")), "heat_cool", "auto") if mode in modes]
    return replace(control, on={"mode": running[0]} if running else {}, off=control.off if "off" in modes else {})
