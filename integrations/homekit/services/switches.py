"""What is on or off: switches, plugs, fans, house flags, and the scenes and buttons that are set off by a switch."""

from integrations.homekit.services.base import Characteristics, Service, Values, Written, either


class SwitchService(Service):
    type = "Switch"
    switched = "on"

    def values(self) -> Values:
        return {"On": self.reading(self.switched)}

    def parameters(self, written: Written) -> Values:
        return {self.switched: bool(written["On"])}


class FlagService(SwitchService):
    switched = "value"


class OutletService(SwitchService):
    type = "Outlet"

    def values(self) -> Values:
        return dict.fromkeys(("On", "OutletInUse"), self.reading("on"))


class TriggerService(Service):
    """A scene or a button. HomeKit has neither, so it is a switch that goes off again by itself."""

    type = "Switch"

    def values(self) -> Values:
        return {"On": either(self.reading("available") or None, False)}

    def parameters(self, written: Written) -> Values:
        return {"pressed": True} if "home.button" in self.part.families else {}


class FanService(Service):
    type = "Fanv2"

    def characteristics(self) -> Characteristics:
        return {"Active": {}} | ({"RotationSpeed": {}} if self.has("speed") else {})

    def values(self) -> Values:
        on = self.reading("on")
        speed = self.number("speed")
        # A fan that is off, or that runs by a preset, may have no speed.
        return {"Active": either(on)} | ({"RotationSpeed": speed} if speed or on is None else {})

    def parameters(self, written: Written) -> Values:
        if 0 in written.values():
            return {"on": False}
        if "RotationSpeed" in written:
            return {"on": True, "speed": self.within_limits("speed", written["RotationSpeed"])}
        return {"on": True}
