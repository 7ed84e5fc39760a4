"""Which contacts are on windows and which on doors."""

from engine_sdk import EntityV1, ValueKind
from engine_sdk.roles import words_of

WINDOW = "window"
DOOR = "door"
_BY_CLASS = {"window": WINDOW, "door": DOOR, "garage_door": DOOR, "opening": None, "open": None}
_WINDOW_WORDS = ("window", "skylight", "fenster", "raam", "fenêtre", "fenetre", "ventana", "finestra", "okno", "окно")
_DOOR_WORDS = ("door", "tür", "tuer", "deur", "porte", "puerta", "porta", "drzwi", "дверь")


def contact_of(part: EntityV1) -> tuple[str | None, str] | None:
    """What a contact sensor is on, if that is known, and the property that is true while that is open.

    The owner's `does` goes first, then the part's own name, the owner's name for its device, and the integration's.
    The class comes last, as Zigbee2MQTT calls every contact a door.
    """
    name = next((name for name in _BY_CLASS if name in part.properties), None)
    if part.entity_type != "binary_sensor" or name is None or part.properties[name].kind is not ValueKind.BOOLEAN:
        return None
    if (does := part.attributes.get("does")) in (WINDOW, DOOR):
        return str(does), name
    own = "" if "_".join(words_of(part.name)) == name else part.name  # an unnamed part goes by its class
    names = own, str(part.attributes.get("called", "")), part.device.name if part.device else ""
    return next(filter(None, map(_kind_named, names)), _BY_CLASS[name]), name


def _kind_named(name: str) -> str | None:
    named = [
        kind
        for word in words_of(name)
        for kind, endings in ((WINDOW, _WINDOW_WORDS), (DOOR, _DOOR_WORDS))
        if word.removesuffix("s").endswith(endings) and word not in ("indoor", "outdoor")
    ]
    return named[-1] if named else None
