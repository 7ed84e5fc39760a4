"""What there is and where: entities, their devices, and the areas those are in."""

from dataclasses import dataclass, field, replace
from typing import Protocol

from engine_sdk import Alias, DerivedReading, Device, EntityV1, Group, ReadingKey, RelationV1, Role, Vocabulary
from engine_sdk.roles import infer_roles
from hub.settings import DeviceSettings
from hub.words import NameIndex, as_label, slug, titled
from hub.world.declared_names import DeclaredNames
from hub.world.names import AREA, HOUSE, PLUGINS, WHOLE_HOUSE, DeviceNames
from hub.world.people import is_about_a_person
from hub.world.setters import OWN_TARGET as OWN_TARGET
from hub.world.setters import SETTER, as_read

MAX_ENTITIES = 50_000
_MANY_PARTS = 16  # naming one part names them all, so past this the names are remembered


class Meanings(Vocabulary, Protocol):
    def refine(self, entity: EntityV1) -> EntityV1:
        """A commandable entity as it really is, such as a switch that works a valve."""


@dataclass(slots=True)
class PlacedDevice:
    """A device as the hub has it."""

    device: Device
    area: str | None
    entity_ids: dict[str, None] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Area:
    entity: EntityV1
    derived: dict[str, DerivedReading]
    groups: dict[str, Group]


def device_id(entity: EntityV1) -> str:
    return entity.device.id if entity.device else entity.id


def answers_to_device(entity: EntityV1) -> bool:
    """Whether its device's bare name is enough to move it. An entity with no device has no other name."""
    return entity.role is Role.MAIN or device_id(entity) == entity.id


class Layout:
    """The entities, devices and areas of the house.

    Each method that changes it returns the ids of the entities, devices and areas that it touched.
    """

    def __init__(self, names: DeviceNames, vocabulary: Meanings) -> None:
        self.names = names
        self._vocabulary = vocabulary
        self.entities: dict[str, EntityV1] = {}
        self.declared: dict[str, EntityV1] = {}
        """The same entities with the roles that their plugins gave them."""
        self.devices: dict[str, PlacedDevice] = {}
        self.residents: dict[str, dict[str, None]] = {}
        """By area, the ids of the devices in it."""
        self.declared_names = DeclaredNames()
        self.plugins: tuple[str, ...] = ()
        """The names of those that are installed."""
        self.revision = 0
        """It rises whenever an entity, a device or an area changes."""
        self._areas: dict[str, Area] = {}
        self._part_names: dict[str, dict[str, EntityV1]] = {}
        self._indexes: dict[bool, NameIndex] = {}

    def put(self, entity: EntityV1) -> set[str]:
        """Call `assign_roles` once a batch of changes is in."""
        known = self.entities.get(entity.id)
        if (known and known.target_id != entity.target_id) or (not known and len(self.entities) >= MAX_ENTITIES):
            return set()
        device = entity.device or Device(entity.id, entity.name or entity.id)
        area = self.names.meet(device)
        if does := self.names.settings(device.id).does:
            entity = replace(entity, attributes={**entity.attributes, "does": does})
        if entity == self.declared.get(entity.id):
            return set()
        touched = self.remove(entity.id) if known and device_id(known) != device.id else set()
        self.entities[entity.id] = entity
        self.declared[entity.id] = entity
        placed = self.devices.setdefault(device.id, PlacedDevice(device, None))
        placed.device = device
        placed.entity_ids[entity.id] = None
        return touched | {entity.id} | self._move(placed, area)

    def remove(self, entity_id: str) -> set[str]:
        placed = self.devices[device_id(self.entities.pop(entity_id))]
        del self.declared[entity_id]
        del placed.entity_ids[entity_id]
        if not placed.entity_ids:
            del self.devices[placed.device.id]
            self.names.leave(placed.device.id)
        return {entity_id} | self._move(placed, placed.area if placed.entity_ids else None)

    def assign_roles(self, device: str) -> set[str]:
        """Give each part the role that the owner, its plugin or else its siblings call for."""
        placed = self.devices[device]
        corrections = self.names.settings(device).roles
        named = self.part_names(device) if corrections else {}
        corrected = dict(self.names.roles(device))
        corrected |= {named[part].id: Role(role) for part, role in corrections.items() if part in named}
        renamed = {"called": self.names.label(device)} if self.names.former(device) else None
        parts = [self.declared[id] for id in placed.entity_ids]
        guessing = any(part.role is Role.AUTO for part in parts)
        changed = set()
        for part, role in zip(parts, infer_roles(parts) if guessing else [part.role for part in parts], strict=True):
            entity = part.with_role(corrected.get(part.id, role))
            if entity.role is Role.SECRET:
                entity = replace(entity, families=())  # a command would put its value in the journal
            elif entity.families:
                entity = self._vocabulary.refine(entity)
            elif renamed:  # a sensor's name may say what it is on
                entity = replace(entity, attributes={**entity.attributes, **renamed})
            if entity != self.entities[part.id]:
                self.entities[part.id] = entity
                changed.add(part.id)
        return changed and changed | self._move(placed, placed.area)

    def main_parts(self, device: str) -> list[EntityV1]:
        return [part for part in self.parts(device) if part.role is Role.MAIN]

    def refresh(self, device: str) -> set[str]:
        """Follow a change to the device's name, area or roles."""
        placed = self.devices[device]
        moved = self._move(placed, self.names.meet(placed.device))
        return moved | self.assign_roles(device) | set(placed.entity_ids)

    def area(self, area_id: str) -> Area:
        """An area's meaning is worked out when it is first asked for, and again after a change in it."""
        if area_id not in self._areas:
            devices = self.devices if area_id == WHOLE_HOUSE else self.residents.get(area_id, ())
            members = [part for device in devices for part in self.parts(device)]
            members = [member for member in members if not member.diagnostic]
            derived = {derivation.property: derivation for derivation in self._vocabulary.derive(members)}
            groups = {group.name: group for group in self._vocabulary.groups(members)}
            properties = {name: derivation.spec for name, derivation in derived.items()}
            entity = EntityV1(area_id, OWN_TARGET, "area", self.names.of(area_id), properties)
            self._areas[area_id] = Area(entity, derived, groups)
        return self._areas[area_id]

    def entity(self, entity_id: str) -> EntityV1 | None:
        """An entity, or an area seen as one."""
        return self.area(entity_id).entity if entity_id.startswith(AREA) else self.entities.get(entity_id)

    def parts(self, device: str) -> list[EntityV1]:
        placed = self.devices.get(device)
        return [self.entities[entity_id] for entity_id in placed.entity_ids] if placed else []

    def aliases(self, entity: EntityV1) -> dict[str, Alias]:
        return {alias.name: alias for alias in self._vocabulary.aliases(entity)}

    def settings(self, entity: EntityV1) -> DeviceSettings:
        return self.names.settings(device_id(entity))

    def relations(self, entity: EntityV1) -> list[RelationV1]:
        placed = self.devices[device_id(entity)]
        ties = [("part_of", entity.device and entity.device.id), ("located_in", placed.area)]
        return [RelationV1(kind, entity.id, other) for kind, other in ties if other]

    def part_names(self, device: str) -> dict[str, EntityV1]:
        """A device's entities by their own names. One without a name goes by its type."""
        if device in self._part_names:
            return self._part_names[device]
        named: dict[str, EntityV1] = {}
        counts: dict[str, int] = {}
        for entity in sorted(self.parts(device), key=lambda part: part.id):
            name = base = slug(entity.name) or slug(entity.entity_type)
            while name in named:
                counts[base] = counts.get(base, 1) + 1
                name = f"{base}_{counts[base]}"
            named[name] = entity
        if len(named) > _MANY_PARTS:
            self._part_names[device] = named
        return named

    def name(self, entity_id: str) -> str:
        """`device`, or `device.part` where the entity is not plainly the one meant."""
        if entity_id.startswith(SETTER):
            return f"{HOUSE}.{entity_id.removeprefix(SETTER)}"
        if entity_id == HOUSE:
            return HOUSE
        entity = self.entities.get(entity_id)
        if entity is None:
            return self.names.of(entity_id)
        device = device_id(entity)
        parts = self.parts(device)
        movable = [part for part in parts if part.families and not part.diagnostic]
        if movable == [entity] or (len(parts) == 1 and (answers_to_device(entity) or not entity.families)):
            return self.names.of(device)
        return self.full_name(entity)

    def label(self, id: str) -> str:
        """What a person reads for an area, a device or an entity: "Children's room", "Küche valve Child lock"."""
        entity = self.entities.get(id)
        if entity is None:
            return self.names.label(id)
        device = self.names.label(device_id(entity))
        stands_for_it = "." not in self.name(id) or self.main_parts(device_id(entity)) == [entity]
        return device if stands_for_it else f"{device} {self.part_label(entity)}"

    def called(self, id: str) -> str:
        """Return its name for a sentence, or its label where the name hardly spells that, as with "2nd floor WC"."""
        entity = self.entities.get(id)
        return self.name(id) if self.names.is_plain(device_id(entity) if entity else id) else self.label(id)

    def part_label(self, entity: EntityV1) -> str:
        return as_label(entity.label or entity.name) or titled(self.full_name(entity).partition(".")[2])

    def label_of_name(self, name: str) -> str:
        """The label of what a goal calls `kuche`, `kuche.lights` or `valve.child_lock`."""
        head, _, rest = name.partition(".")
        if (id := self.names.find(head)) is None:
            return titled(name)
        part = self.part_names(id).get(rest) if rest else None
        return f"{self.names.label(id)} {self.part_label(part) if part else titled(rest).lower()}".rstrip()

    def names_near(self, wrong: str, *, areas_only: bool = False) -> set[str]:
        """A few names of what is here now, among which is the one most like the wrong one."""
        if areas_only not in self._indexes:
            ids = self.residents if areas_only else (*self.residents, *self.devices)
            self._indexes[areas_only] = NameIndex(map(self.names.of, ids))
        return self._indexes[areas_only].near(wrong)

    def refresh_area(self, area_id: str) -> set[str]:
        """Follow a change to the area's name."""
        self.revision += 1
        self._areas.pop(area_id, None)
        self._indexes.clear()
        return {area_id}

    def reading_name(self, key: ReadingKey) -> str:
        """The shortest way in which a condition can name the reading."""
        if key[0] == HOUSE and key[1].startswith(f"{PLUGINS}."):
            return key[1]
        if (key := as_read(key))[0] == HOUSE:
            return key[1] if is_about_a_person(key[1]) else f"{HOUSE}.{key[1]}"
        entity = self.entities.get(key[0])
        if entity is None:
            return f"{self.names.of(key[0])}.{key[1]}"
        rivals = sum(key[1] in part.properties for part in self.parts(device_id(entity)))
        return f"{self.full_name(entity) if rivals > 1 else self.names.of(device_id(entity))}.{key[1]}"

    def full_name(self, entity: EntityV1) -> str:
        device = device_id(entity)
        part = next(name for name, part in self.part_names(device).items() if part is entity)
        return f"{self.names.of(device)}.{part}"

    def _move(self, placed: PlacedDevice, area: str | None) -> set[str]:
        areas = {area_id for area_id in (placed.area, area) if area_id}
        if WHOLE_HOUSE in self._areas:
            areas.add(WHOLE_HOUSE)
        if placed.area and placed.area != area:
            del self.residents[placed.area][placed.device.id]
            if not self.residents[placed.area]:
                del self.residents[placed.area]
                self.names.leave(placed.area)
        if area:
            self.residents.setdefault(area, {})[placed.device.id] = None
        placed.area = area
        self.revision += 1
        self._indexes.clear()
        self._part_names.pop(placed.device.id, None)
        for area_id in areas:
            self._areas.pop(area_id, None)
        return areas | {placed.device.id}
