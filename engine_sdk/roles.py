"""Works out what each part is to its device, where the source does not say.

The rules go by a part's type, its class, the words in its name and its siblings, and never by a model.
"""

import functools
import re
from collections.abc import Mapping, Sequence

from engine_sdk.world import EntityV1, PropertySpec, Role, ValueKind

__all__ = [
    "DEVICE_CLASS",
    "holds_a_secret",
    "infer_roles",
    "is_load",
    "kind_of",
    "names_a_secret",
    "quotes_a_secret",
    "words_of",
]

DEVICE_CLASS = "device_class"
"""The attribute that holds a switch's or button's class. `outlet` and `switch` say that it switches a load.

`siren`, `humidifier` and `water_heater` say that a switch or a thermostat is really one of those.
"""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Entity types.
_APPLIANCES = _set("climate cover fan humidifier lawn_mower light lock media_player vacuum valve water_heater")
_THERMOSTATS = _set("climate water_heater")
_INPUTS = _set("date datetime number select text time")
_SENSORS = _set("binary_sensor sensor")
_OTHER_CONTROLS = _INPUTS | _set("button siren switch")

# Classes.
_HAZARDS = _set("carbon_monoxide gas smoke")
_DETECTORS = _HAZARDS | _set("door moisture motion occupancy opening presence vibration window")
_ABOUT_THE_DEVICE = _set("""
    battery battery_charging battery_low connectivity data_rate data_size date duration problem signal_strength tamper
    timestamp update uptime
""")
_UPKEEP = _set("identify restart update")

# Words in names.
_SIRENS = _set("alarm buzzer horn siren sirene")
_ALARMS = _SIRENS | _set("muffling mute selftest silence")
_POWER = _set("main master off on onoff power state switch")
_CHANNELS = _POWER | _set("""
    a ac all b bottom c center centre ch channel d dc down gang l left load lower middle out outlet output p plug relais
    relay right s socket top up upper usb
""")
_LOADS = _set("boiler charger fan heater heating irrigation lamp lamps lights pump sprinkler valve zone")
_OPTIONS = _set("""
    adaptive auto automatic backlight beep beeper boost brightness breaker calibrate calibration check child clear
    compensation debug detect detection display enable enabled enabling factory identify indication indicator invert
    inverted led lock lockout mode night previous protect protection radar reboot report reporting reset restart
    reverse screen sensor show sleep smiley sound status test
""")
_ACCESSORIES = {
    "light": _set("backlight display indicator screen status"),
    "lock": _set("button buttons child key keyboard keypad keys panel"),
    "climate": _set("dhw hotwater water"),
}
_NOT_THE_AIR = _set("""
    apparent board chill chip core cpu device dew dewpoint esp feels humidex index internal mcu offset setpoint target
""")

_SECRET = re.compile(
    r"\b(?:pass ?(?:code|word|phrase)|passwd|pwd|psk|secret|token|credential|pin ?code"
    r"|(?:access|api|encryption|install|link|network|private|wifi) ?key"
    r"|(?:access|action|admin|alarm|arm|disarm|door|duress|entered|entry|guest|keypad|lock|master|pairing|rfid"
    r"|security|unlock|used|user) ?code"
    r"|(?<!gpio )(?<!adc )(?<!analog )pin(?! \d)|(?:admin|guest|master|user) ?pin|^(?:last )?code(?: \d+)?$)s?\b"
    r"(?! (?:clear|count|enabled?|length|mode|required|save|slots?|status|users)\b)"
)
_FIELD = re.compile(r"""["'](?!code["'])(\w{1,60})["'] ?:""")  # a bare `code` in a record is mostly an error's


@functools.lru_cache(maxsize=2048)
def words_of(name: str) -> tuple[str, ...]:
    """`userCode_1` is `user`, `code` and `1`."""
    return tuple(re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def names_a_secret(name: str) -> bool:
    """Whether a text or a number of this name is a PIN, a password or a key."""
    return _SECRET.search(" ".join(words_of(name))) is not None


def quotes_a_secret(text: str) -> bool:
    """Whether a text is a whole record with a secret in it, such as `{"ssid": "home", "password": "..."}`."""
    return "{" in text and any(map(names_a_secret, _FIELD.findall(text)))


def holds_a_secret(properties: Mapping[str, PropertySpec], *names: str) -> bool:
    """Whether a part that goes by these names is a secret. A flag, a choice or a measurement never is."""
    spec = properties.get("value")
    if spec is None or len(properties) > 1 or spec.kind is ValueKind.BOOLEAN or spec.unit or spec.options:
        return False
    return any(map(names_a_secret, names))


def kind_of(part: EntityV1) -> str:
    """Return the part's entity type, unless its device class or its owner gives a more particular kind."""
    if part.entity_type == "switch" and part.attributes.get("does") == "siren" and _may_sound(part):
        return "siren"
    kind = part.attributes.get(DEVICE_CLASS)
    return str(kind) if kind in ("siren", "humidifier", "water_heater") else part.entity_type


def is_load(part: EntityV1) -> bool:
    """Whether the part is plainly something that runs or moves, such as a lamp, a blind or a relay."""
    if kind_of(part) != "switch":
        return _is_appliance(part) and not _is_accessory(part)
    if _is_alarm(part):
        return False
    if kind := part.attributes.get(DEVICE_CLASS):
        return kind == "outlet" or (kind == "switch" and _words(part).isdisjoint(_OPTIONS))
    return _words(part) <= _CHANNELS


def infer_roles(parts: Sequence[EntityV1]) -> list[Role]:
    """The roles of all the parts of one device, in their order. Only `Role.AUTO` is replaced."""
    device = _Device(parts)
    commanded = [device.role_of_control(part) if _is_open_control(part) else part.role for part in parts]
    acts = any(
        role is Role.MAIN and part.families and (is_load(part) or kind_of(part) == "siren")
        for part, role in zip(parts, commanded, strict=True)
    )
    return [
        device.role_of_reading(part, acts) if role is Role.AUTO else role
        for part, role in zip(parts, commanded, strict=True)
    ]


class _Device:
    """What the rules need to know of a part's siblings."""

    def __init__(self, parts: Sequence[EntityV1]) -> None:
        unmarked = [part for part in parts if not part.diagnostic]
        appliances = [part for part in unmarked if kind_of(part) != "switch" and is_load(part)]
        thermostats = [part for part in appliances if part.entity_type in _THERMOSTATS]
        self._appliances = {part.entity_type for part in appliances}
        self._thermostats = len(thermostats)
        self._has_off_mode = any(
            "off" in part.properties["mode"].options for part in thermostats if "mode" in part.properties
        )
        self._has_load = any(map(is_load, unmarked))
        self._marks_its_relays = any(is_load(part) and DEVICE_CLASS in part.attributes for part in unmarked)
        self._controls = sum(bool(part.families) for part in parts)
        self._unmarked_controls = sum(bool(part.families) for part in unmarked)
        self._detects = {
            name
            for part in unmarked
            if part.entity_type == "binary_sensor"
            for name in part.properties
            if name in _DETECTORS
        }
        self._has_purpose = any(_says_what_it_measures(part) or _is_remote(part) for part in unmarked)

    def role_of_control(self, part: EntityV1) -> Role:
        return Role.MAIN if self._is_main_control(part) else Role.SETTING

    def _is_main_control(self, part: EntityV1) -> bool:
        if kind_of(part) == "siren":
            return part.attributes.get("does") == "siren" or not (self._has_load or self._detects)
        if _is_appliance(part):
            return not _is_accessory(part) or self._controls == 1
        if _is_alarm(part) or part.attributes.get(DEVICE_CLASS) in _UPKEEP:
            return False
        if self._detects & _HAZARDS and not (is_load(part) and DEVICE_CLASS in part.attributes):
            return False  # whatever it is called, it tests or silences the alarm
        return self._controls == 1 or (part.entity_type == "switch" and self._is_main_switch(part))

    def _is_main_switch(self, part: EntityV1) -> bool:
        words = _words(part)
        is_power = words <= _POWER and not re.search(r"\d", part.name)
        if is_power and (self._has_off_mode or self._appliances & {"cover", "lock"}):
            return False  # a second way to work the same thing, or the relay that the thermostat itself drives
        if is_power and self._detects and words == {"state"} and DEVICE_CLASS not in part.attributes:
            return False  # it switches the detector itself
        if is_load(part):
            # The outputs of a controller with several thermostats are the valves that those drive.
            return not self._thermostats or (self._thermostats == 1 and words <= _CHANNELS)
        if words & _POWER and words - _POWER in ({"light"}, {"fan"}):
            return not (self._thermostats or self._detects)  # the other half of a ceiling fan
        if self._appliances or self._marks_its_relays or words & _OPTIONS or DEVICE_CLASS in part.attributes:
            return False
        return not words.isdisjoint(_LOADS) or (self._unmarked_controls == 1 and not self._detects)

    def role_of_reading(self, part: EntityV1, acts: bool) -> Role:
        if part.entity_type in _INPUTS:
            return Role.SETTING
        if part.entity_type not in _SENSORS:
            return Role.DIAGNOSTIC if part.entity_type in ("update", "infrared") else Role.MAIN
        return Role.MAIN if self._is_main_reading(part, acts) else Role.DIAGNOSTIC

    def _is_main_reading(self, part: EntityV1, acts: bool) -> bool:
        if not _ABOUT_THE_DEVICE.isdisjoint(part.properties):
            return not (acts or self._has_purpose)
        if "temperature" in part.properties:
            return _words(part).isdisjoint(_NOT_THE_AIR)
        if self._thermostats and "open" in part.properties:
            return False  # the state of its valve, or its guess that a window is open
        if _says_what_it_measures(part):
            return True
        has_unit = any(spec.unit for spec in part.properties.values())
        return not acts and (has_unit or not self._has_purpose)


def _words(part: EntityV1) -> set[str]:
    return {word for word in words_of(part.name) if not word.isdigit()}


def _is_appliance(part: EntityV1) -> bool:
    """A type that is not listed here is one too, if `home` has a family of its name."""
    kind = kind_of(part)
    return kind in _APPLIANCES or (kind not in _OTHER_CONTROLS and f"home.{kind}" in part.families)


def _is_open_control(part: EntityV1) -> bool:
    return part.role is Role.AUTO and bool(part.families)


def _is_alarm(part: EntityV1) -> bool:
    return not _words(part).isdisjoint(_ALARMS)


def _may_sound(switch: EntityV1) -> bool:
    return switch.role is Role.MAIN or _words(switch) <= _SIRENS | _CHANNELS


def _is_accessory(part: EntityV1) -> bool:
    """A status light, a child lock, or the hot water channel of a heating controller."""
    return not _words(part).isdisjoint(_ACCESSORIES.get(part.entity_type, ()))


def _is_remote(part: EntityV1) -> bool:
    return not part.families and any(spec.event and spec.kind is ValueKind.TEXT for spec in part.properties.values())


def _says_what_it_measures(part: EntityV1) -> bool:
    return part.entity_type in _SENSORS and bool(part.properties.keys() - _ABOUT_THE_DEVICE - {"value", "enum"})
