"""How conditions read people: as values of the entity `house`, under names that no flag can have."""

from engine_sdk import EntityV1
from hub.world.names import HOUSE

PERSON = "person"
ANYONE_HOME = "anyone_home"
TRACKER_TYPES = ("device_tracker", "person")


def home_of(person: str) -> str:
    return f"{PERSON}.{person}.home"


def is_about_a_person(house_value: str) -> bool:
    return house_value.startswith(f"{PERSON}.")


def tells_whereabouts(entity: EntityV1, name: str) -> bool:
    if entity.id == HOUSE:
        return name == ANYONE_HOME or is_about_a_person(name)
    return entity.entity_type in TRACKER_TYPES
