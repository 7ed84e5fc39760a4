"""What travels: blinds, garage doors, locks and valves.

HomeKit shows "Opening…" for as long as a target differs from the current value. So the target is what was asked for
while the device is on its way, and otherwise follows the device.
"""

from typing import ClassVar

from engine_sdk import Value
from engine_sdk.handling import IDLE, JAMMED
from engine_sdk.house import HousePart
from integrations.homekit.services.base import Characteristics, Read, Service, Values, Written, either

NEAR_ENOUGH = 3
"""A blind that is this many percent from its aim has arrived."""
DECREASING, INCREASING, STOPPED = range(3)
DOOR_OPEN, DOOR_CLOSED, DOOR_OPENING, DOOR_CLOSING, DOOR_STOPPED = range(5)
LOCK_JAMMED = 2
GENERIC_VALVE = 0
_HEADINGS: dict[Value, bool] = {"opening": True, "closing": False, "locking": True, "unlocking": False}


class MotorService(Service):
    """The base of the services for things that take time to travel."""

    def __init__(self, part: HousePart, read: Read) -> None:
        super().__init__(part, read)
        self.opened = "open" if self.has("open") else "on"
        """A relay that works a valve or a garage door has only `on`."""
        self._is_moving = False

    def heard(self, name: str, value: Value, now: float) -> None:
        if name == "activity":
            if value == JAMMED or (value == IDLE and self._is_moving):
                self.aim = {key: wanted for key, wanted in self.aim.items() if key == "tilt"}  # slats turn afterwards
            self._is_moving = value not in (IDLE, JAMMED, None)
        self.aim = {key: wanted for key, wanted in self.aim.items() if not self.is_at(key, wanted)}

    def is_at(self, name: str, wanted: Value) -> bool:
        if name == "open" and (position := self.number("position")) is not None:
            return position >= 100 - NEAR_ENOUGH if wanted else position == 0
        value = self.reading(name)
        if isinstance(value, bool) or not isinstance(value, int | float) or not isinstance(wanted, int | float):
            return value == wanted and self.heading() is None
        return abs(value - wanted) <= NEAR_ENOUGH

    def heading(self) -> bool | None:
        """Return True while the device says that it opens or locks, False for the other way, and otherwise None."""
        return _HEADINGS.get(self.reading("activity"))

    def target(self, name: str) -> Value:
        """Return the state that a true-or-false property is heading for."""
        if (current := self.reading(name)) is None:
            return self.heading()
        return next(position for position in (self.aim.get(name), self.heading(), current) if position is not None)


class CoverService(MotorService):
    type = "WindowCovering"
    follows: ClassVar = ("open", "position", "tilt")

    def characteristics(self) -> Characteristics:
        steps = {} if self.has("position") else {"minStep": 100}
        found: Characteristics = {"CurrentPosition": {}, "TargetPosition": steps, "PositionState": {}}
        found["HoldPosition"] = {}
        if self.has("tilt"):
            found |= {"CurrentHorizontalTiltAngle": {}, "TargetHorizontalTiltAngle": {}}
        return found

    def values(self) -> Values:
        current = self.number("position") if self.has("position") else either(self.reading("open"), 100)
        tilt = self.number("tilt")
        values = {
            "CurrentHorizontalTiltAngle": _angle(tilt),
            "TargetHorizontalTiltAngle": None if tilt is None else _angle(self.aim.get("tilt", tilt)),
        }
        if not isinstance(current, int | float):
            return values | dict.fromkeys(("CurrentPosition", "TargetPosition", "PositionState"))
        targets = self.aim.get("position"), either(self.aim.get("open"), 100), either(self.heading(), 100), current
        target = next(target for target in targets if isinstance(target, int | float))
        state = STOPPED if target == current else INCREASING if target > current else DECREASING
        return values | {"CurrentPosition": current, "TargetPosition": target, "PositionState": state}

    def parameters(self, written: Written) -> Values:
        if written.get("HoldPosition"):
            return {"stop": True}
        parameters: Values = {}
        if (position := written.get("TargetPosition")) is not None:
            if self.has("open") and (position in (0, 100) or not self.has("position")):
                parameters["open"] = position >= 50
            else:
                parameters["position"] = self.within_limits("position", position)
        if (angle := written.get("TargetHorizontalTiltAngle")) is not None:
            parameters["tilt"] = round((angle + 90) / 1.8)
        return parameters


def _angle(tilt: Value) -> Value:
    return round(tilt * 1.8 - 90) if isinstance(tilt, int | float) else None


class GarageDoorService(MotorService):
    type = "GarageDoorOpener"
    follows: ClassVar = ("open", "on")

    def values(self) -> Values:
        is_open = self.reading(self.opened)
        heading = self.heading()
        current = either(is_open, DOOR_OPEN, DOOR_CLOSED)
        is_jammed = self.reading("activity") == JAMMED
        if heading is not None:
            current = DOOR_OPENING if heading else DOOR_CLOSING
        elif is_jammed and is_open:
            current = DOOR_STOPPED
        return {
            "CurrentDoorState": current,
            "TargetDoorState": either(self.target(self.opened), DOOR_OPEN, DOOR_CLOSED),
            "ObstructionDetected": None if current is None else is_jammed,
        }

    def parameters(self, written: Written) -> Values:
        return {self.opened: written["TargetDoorState"] == DOOR_OPEN}


class LockService(MotorService):
    type = "LockMechanism"
    follows: ClassVar = ("locked",)
    awaits_arrival = True

    def values(self) -> Values:
        locked = self.reading("locked")
        heading = self.heading()
        if self.reading("activity") == JAMMED:
            return {"LockCurrentState": LOCK_JAMMED} | ({} if locked is None else {"LockTargetState": either(locked)})
        current = not heading if locked is None and heading is not None else locked
        return {"LockCurrentState": either(current), "LockTargetState": either(self.target("locked"))}

    def parameters(self, written: Written) -> Values:
        return {"locked": bool(written["LockTargetState"])}


class ValveService(MotorService):
    type = "Valve"
    follows: ClassVar = ("open", "on")

    def values(self) -> Values:
        return {
            "Active": either(self.target(self.opened)),
            "InUse": either(self.reading(self.opened)),
            "ValveType": GENERIC_VALVE,
        }

    def parameters(self, written: Written) -> Values:
        return {self.opened: bool(written["Active"])}
