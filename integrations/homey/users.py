"""Homey's users, each as a tracker that says `home` or `not_home`."""

from collections.abc import Iterator, Mapping
from typing import Any

from engine_sdk import Device, EntityV1
from engine_sdk.properties import TEXT
from integrations.wire.errors import text_of

MAX_USERS = 100


def trackers_of(users: Mapping[str, Any], target: str) -> Iterator[tuple[EntityV1, str | None]]:
    """Yield a tracker for each user, with its state. The state is None while Homey does not know."""
    for key, user in list(users.items())[:MAX_USERS]:
        if isinstance(user, dict) and "present" in user and user.get("enabled") is not False:
            id = f"{target}:user:{text_of(key)}"
            present = user["present"]
            device = Device(id, text_of(user.get("name")) or "user")
            entity = EntityV1(id, target, "person", "", {"value": TEXT}, (), device, silent_after=0)
            yield entity, "home" if present is True else "not_home" if present is False else None
