"""The one namespace of areas and devices. A name, once given, moves only at the owner's word."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from engine_sdk import Device, Role
from hub.errors import Cause, Refusal
from hub.settings import DeviceSettings
from hub.words import as_label, slug, titled

AREA = "area:"
HOUSE = "house"
WHOLE_HOUSE = f"{AREA}*"
"""The area that every device is in. Goals reach its groups as `house.lights`."""
PLUGINS = "hub"
RESERVED = ("time", "sun", "weather", HOUSE, "area")
MAX_FORMER_NAMES = 8
MAX_LASTING_NAMES = 20_000
_MANY_NAMESAKES = 100
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9 _-]*")
_NO_SETTINGS = DeviceSettings.model_construct()


@dataclass(frozen=True, slots=True)
class Naming:
    name: str
    former: tuple[str, ...] = ()
    """Earlier names. They still lead here, so that a rename breaks no file."""
    area: str | None = None
    """The id of the area that the owner assigned; empty for none at all."""
    label: str = ""
    """The name as it was typed, such as "Küche" for `kuche`. Empty if it was typed as it is."""
    roles: dict[str, Role] = field(default_factory=dict)
    """By entity id, the roles that the owner gave the device's parts."""


class DeviceNames:
    """The names of the devices: present, former, and what the settings say under each."""

    def __init__(
        self,
        stored: dict[str, Naming],
        settings: Mapping[str, DeviceSettings],
        save: Callable[[str, Naming | None], None],
    ) -> None:
        self._namings = stored
        self._save = save
        self._settings = {**{slug(table.name): table for table in settings.values() if table.name}, **settings}
        self._ids = {name: id for id, naming in stored.items() for name in (*naming.former, naming.name)}
        self._passing: set[str] = set()
        """Named past the limit, and not by the owner. A device that keeps changing its id would fill the memory."""
        self._namesakes: dict[str, int] = {}
        """Where very many share a name, the last number given."""

    def of(self, id: str) -> str:
        naming = self._namings.get(id)
        return naming.name if naming else HOUSE if id == WHOLE_HOUSE else id

    def label(self, id: str) -> str:
        """What a person reads. It can be typed wherever the name can, but a device goes before a room of its name."""
        naming = self._namings.get(id)
        return (naming.label or titled(naming.name)) if naming else titled(HOUSE) if id == WHOLE_HOUSE else id

    def is_typed(self, id: str) -> bool:
        """Whether somebody typed a label for it, and not a bare name such as `hall_lamp`."""
        naming = self._namings.get(id)
        return bool(naming and naming.label)

    def is_plain(self, id: str) -> bool:
        """Whether its name differs from what was typed only in letter case and in what parts the words."""
        naming = self._namings.get(id)
        return not (naming and naming.label) or _PLAIN.fullmatch(naming.label) is not None

    def former(self, id: str) -> tuple[str, ...]:
        return self._namings[id].former if id in self._namings else ()

    def find(self, name: str) -> str | None:
        return self._ids.get(name)

    def settings(self, device_id: str) -> DeviceSettings:
        if self._settings and (naming := self._namings.get(device_id)):
            for name in (naming.name, *naming.former):
                if name in self._settings:
                    return self._settings[name]
        return _NO_SETTINGS

    def unmatched_settings(self) -> list[str]:
        """The `[devices.NAME]` tables that name no device met so far."""
        tables = (name for name, table in self._settings.items() if name != slug(table.name or ""))
        return [name for name in tables if name not in self._ids]

    def withheld_names(self) -> list[str]:
        """The names in `[devices]` that their devices did not get, because something else has them."""
        given = ((table, slug(device_settings.name or "")) for table, device_settings in self._settings.items())
        wanted = ((self._ids.get(table), name) for table, name in given if table != name)
        return [name for id, name in wanted if id and name and self.of(id) != name]

    def meet(self, device: Device) -> str | None:
        """Name the device if it is new, and return its area's id."""
        if device.id not in self._namings:
            if device.suggested_area:
                self._suggested_area(device.suggested_area)  # first, so that the area gets a name they would share
            self._christen(device.id, device.name if slug(device.name) else "device")
        self._spell(device.id, device.name)
        settings = self.settings(device.id)
        if settings.name and self._is_free_for(slug(settings.name), device.id):
            self._rename(device.id, settings.name)
        if settings.area:
            return self.area(settings.area)
        assigned = self._namings[device.id].area
        if assigned is not None:
            return assigned or None
        return self._suggested_area(device.suggested_area) if device.suggested_area else None

    def area(self, typed: str) -> str | None:
        """The id of the area of this name, which is made if it is new."""
        name = slug(typed)
        if not name:
            return None
        id = self.area_id(name)
        if id not in self._namings:
            self._christen(id, typed)
        self._spell(id, typed)
        return id

    def area_id(self, name: str) -> str:
        """The id that an area of this name has or would get, even if the name itself is a device's."""
        return self._ids[name] if self._ids.get(name, "").startswith(AREA) else AREA + name

    def is_unplaced(self, device_id: str) -> bool:
        """Whether the owner took the device out of every area."""
        return self._namings[device_id].area == ""

    def is_passing(self, id: str) -> bool:
        """Whether all about this device or area is forgotten when it goes."""
        return id in self._passing

    def leave(self, id: str) -> None:
        if id in self._passing:
            self._passing.remove(id)
            del self._ids[self._namings.pop(id).name]
            self._save(id, None)

    def assign(self, device_id: str, area: str) -> None:
        if self.settings(device_id).area:
            raise Refusal(Cause.CONFLICT, f"engine.toml sets the area of {self.of(device_id)}; change it there")
        area_id = self.area(area) or ""
        self._passing.discard(area_id)
        self._set(device_id, replace(self._namings[device_id], area=area_id))

    def roles(self, device_id: str) -> Mapping[str, Role]:
        return self._namings[device_id].roles

    def give_role(self, device_id: str, entity_id: str, role: Role) -> None:
        """`Role.AUTO` takes the owner's word back."""
        naming = self._namings[device_id]
        roles = naming.roles | {entity_id: role}
        if role is Role.AUTO:
            del roles[entity_id]
        self._set(device_id, replace(naming, roles=roles))

    def rename(self, id: str, typed: str, present: Callable[[str], bool]) -> None:
        """The name may be taken from a device or area that is gone or has a newer one, as when a bulb is replaced."""
        name = slug(typed)
        holder = self._ids.get(name, id)
        if not name:
            raise Refusal(Cause.INVALID_VALUE, "a name needs a letter or a digit")
        if self.settings(id).name:
            raise Refusal(Cause.CONFLICT, f"engine.toml sets the name of {self.of(id)}; change it there")
        if name in RESERVED or (holder != id and self.of(holder) == name and present(holder)):
            raise Refusal(Cause.CONFLICT, f"the name {name!r} is taken")
        if holder != id:
            old = self._namings[holder]
            kept = self._free(name, holder) if old.name == name else old.name
            former = tuple(former for former in old.former if former != name)
            self._set(holder, replace(old, name=kept, former=former, label=_label_for(kept, old.label)))
        self._rename(id, typed)

    def _is_free_for(self, name: str, id: str) -> bool:
        return name not in RESERVED and self._ids.get(name, id) == id

    def _suggested_area(self, typed: str) -> str | None:
        """An integration's word for a room goes on meaning that room, whatever has that name by now."""
        id = AREA + slug(typed)
        if id not in self._namings:
            return self.area(typed)
        self._spell(id, typed)
        return id

    def _spell(self, id: str, typed: str) -> None:
        """Keep the first spelling that is met of a name that has none yet."""
        naming = self._namings[id]
        if not (naming.label or naming.former or id in self._passing) and (label := _label_of(id, naming.name, typed)):
            self._set(id, replace(naming, label=label))

    def _rename(self, id: str, typed: str) -> None:
        old = self._namings[id]
        name = slug(typed)
        label = as_label(typed)
        if old.name != name:
            former = [former for former in (*old.former, old.name) if former != name]
            if len(former) > MAX_FORMER_NAMES:
                del self._ids[former.pop(1)]  # never the first: that is the one engine.toml is likely to use
            self._set(id, replace(old, name=name, former=tuple(former), label=label))
        elif label and label != old.label:
            self._set(id, replace(old, label=label))

    def _christen(self, id: str, typed: str) -> None:
        name = self._free(slug(typed), id)
        self._set(id, Naming(name, label=_label_of(id, name, typed)))
        if len(self._namings) > MAX_LASTING_NAMES and self.settings(id) is _NO_SETTINGS:
            self._passing.add(id)

    def _free(self, base: str, id: str) -> str:
        name = base
        count = self._namesakes.get(base, 1)
        while name in self._ids or (name in RESERVED and name != id):
            count += 1
            name = f"{base}_{count}"
        if count > _MANY_NAMESAKES:
            self._namesakes[base] = count
        return name

    def _set(self, id: str, naming: Naming) -> None:
        self._namings[id] = naming
        self._passing.discard(id)
        self._ids[naming.name] = id
        self._save(id, naming)


def plugin_reading(plugin: str) -> str:
    """The house value that says whether a plugin works. No name of the owner's has a full stop in it."""
    return f"{PLUGINS}.{plugin}.available"


def _label_of(id: str, name: str, typed: str) -> str:
    """The room "Office" is still called that when a device has taken the name `office`."""
    label = _label_for(name, typed)
    return as_label(typed) if label and id.startswith(AREA) else label


def _label_for(name: str, typed: str) -> str:
    """The typed text as a label, with the number that a namesake got. Empty if it does not spell this name."""
    if typed == name or not (label := as_label(typed)):
        return ""
    base = slug(typed)
    number = name.removeprefix(f"{base}_")
    return label if name == base else f"{label} {number}" if number.isdigit() else ""
