"""Arming Homey where the owner has no shell: a mark in the hub's state stands for the environment variable."""

import os
from pathlib import Path

from hub.actors import OWNER, Actor
from hub.appliance.places import is_service
from hub.control.hub import Hub
from hub.control.settings_file import write_file
from hub.places import state_dir

VARIABLE = "ENGINE_HOMEY_ARMED"
MARK = "homey-armed"


def is_armed() -> bool:
    return os.environ.get(VARIABLE) == "1"


def restore(directory: Path) -> None:
    """A copy of the directory that someone runs by hand is not armed."""
    if is_service() and (state_dir(directory) / MARK).exists():
        os.environ[VARIABLE] = "1"


async def set_armed(hub: Hub, armed: bool, *, actor: Actor = OWNER) -> None:
    mark = state_dir(hub.directory) / MARK
    if armed:
        write_file(mark, "")
        os.environ[VARIABLE] = "1"
    else:
        os.environ.pop(VARIABLE, None)
        mark.unlink(missing_ok=True)
    hub.heart.wake()
    hub.journal.did(actor, f"{'armed' if armed else 'disarmed'} Homey")
    await hub.store.save()
