"""A small house with doors and goals, and an assistant in it."""

import asyncio

from hub.control.accounts.access import Access
from hub.control.operations import perform
from integrations.simulator import GarageDoor, Lamp, Lock, LuxSensor, MotionSensor, Relay
from tests.support.results import as_declared

GOALS = """
[house.comfort]
min = 16
max = 24
default = 20

[house.party]

[scene.evening]
set = "desk_lamp.brightness == 30"

[scene.open_house]
set   = "door.unlocked and desk_lamp.on"
allow = ["high_risk"]

[hall]
when      = "hall.occupancy and not house.asleep"
maintain  = "hall.lights.on"
otherwise = "hall.lights.off"

[let_in]
when    = "house.party"
achieve = "door.unlocked"
allow   = ["high_risk"]

[party_switch]
when    = "buzzer.on"
achieve = "house.party"

[car]
when    = "house.comfort > 23"
achieve = "garage.open"
"""
DESK = '[desk]\nwhen = "not hall.occupancy"\nmaintain = "study.lights.on"\n'


async def start_house(home):
    hall, study = home.house.room("hall"), home.house.room("study")
    Lamp(hall, "hall_lamp"), MotionSensor(hall, "motion"), Lock(hall, "door"), Relay(hall, "buzzer")
    Lamp(study, "desk_lamp"), LuxSensor(study, "lux"), MotionSensor(study, "presence")
    GarageDoor(home.house, "garage", position=0)
    (home.directory / "goals").mkdir()
    (home.directory / "goals/house.toml").write_text(GOALS)
    await home.start()
    async with asyncio.timeout(30):
        while not home.hub.layout.names.find("garage"):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    await home.ask("setup", activate=True)
    await home.ask("users.add", name="member", role="member")
    await home.ask("users.add", name="guest", role="guest", rooms=["study"])


async def assistant_in(home, name="helper", **options):
    """Gives a function that performs an operation with a new token for an assistant."""
    token = (await home.ask("tokens.create", name=name, assistant=True, **options))["token"]

    async def ask(operation, /, **arguments):
        _, account = Access(home.directory).token(token)
        return as_declared(operation, await perform(home.hub, operation, arguments, account))

    return ask


async def authority(home):
    """All that says what may happen in the house."""
    hub = home.hub
    return {
        "goals": {id: goal.activation for id, goal in hub.heart.goals.items()},
        "declared": dict(hub.declarations.active),
        "tables": dict(hub.device_tables),
        "flags": sorted((await home.ask("flags.list"))["flags"]),
        "entities": sorted(hub.layout.entities),
        "mode": hub.modes.mode,
        "enrollments": await home.ask("enrollments.list"),
        "access": Access(home.directory).read(),
        "files": {path: path.read_bytes() for path in home.directory.rglob("*.toml")},
    }
