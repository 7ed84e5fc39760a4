"""A house of awkward devices in which anything may happen, drawn from a seed, and a record of what did."""

import contextlib
import math
import random
from asyncio import sleep
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from hub.control.system.restore import restore
from hub.errors import Refusal
from integrations.simulator import (
    Contact,
    Cover,
    Faults,
    GarageDoor,
    Lamp,
    LeakSensor,
    Lock,
    Relay,
    Thermometer,
    Thermostat,
    Valve,
)
from tests.support.home import MINUTE

LEAK_ALERT = "A leak: the water is being shut off."
GOALS = {
    "warm": 'maintain = "thermometer.temperature >= 21"\nusing = ["heater"]',
    "pumping": 'when = "house.pumping"\nmaintain = "pump.on"\notherwise = "pump.off"',
    "watering": 'when = "house.watering"\nmaintain = "tap.open"\notherwise = "tap.closed"',
    "shut": 'when = "house.night"\nmaintain = "garage.closed"\nyield_for = "3m"',
    "guests": 'when = "house.guests"\nmaintain = "lock.unlocked"\notherwise = "lock.locked"',
    "leak": f'when = "puddle.moisture"\nmaintain = "mains.closed"\nlatch = true\nalert = "{LEAK_ALERT}"',
    "burglar": 'when = "window.open"\nalert = "The window is open."',
    "shade": 'when = "house.night"\nmaintain = "blind.position == 33"\notherwise = "blind.position == 100"',
    "cosy": (
        'when = "house.guests"\n'
        "maintain = \"radiator.mode == 'heat' and radiator.setpoint == 21 and lamp.brightness == 63\"\n"
        "otherwise = \"radiator.mode == 'off' and lamp.off\""
    ),
}
THEMES = (
    {"warm", "heater", "thermometer", "change_the_temperature", "drop_out"},
    {"pumping", "pump", "watering", "tap", "command", "drop_out"},
    {"shut", "night", "garage", "obstruct", "turn_back", "lose_a_command"},
    {"guests", "lock", "cosy", "answer", "jam"},
    {"leak", "mains", "release", "jam", "burglar", "open_the_window"},
    {"shade", "night", "blind", "turn_back", "stall"},
)
"""A seed dwells on one of these, so that what concerns one device happens close together."""
FLAGS = ("pumping", "watering", "night", "guests")
MAX_ON = {"heater": 20 * MINUTE, "pump": 5 * MINUTE, "tap": 10 * MINUTE}
SETTINGS = """
    [devices.heater]
    does = "heat"
    max_on = "20m"
    min_on = "3m"
    [devices.pump]
    max_on = "5m"
    [devices.tap]
    max_on = "10m"
"""


class Record:
    """What happened, by the house's clock."""

    def __init__(self, house):
        self._house = house
        self.instants = defaultdict(list)
        self.spans = defaultdict(list)

    def note(self, *what):
        self.instants[what].append(self._house.now)

    def set(self, *what, to):
        spans = self.spans[what]
        lasting = bool(spans) and spans[-1][1] == math.inf
        if to and not lasting:
            spans.append((self._house.now, math.inf))
        elif lasting and not to:
            spans[-1] = (spans[-1][0], self._house.now)

    def between(self, start, end, *what):
        """Whether it happened, or was so, at any time from start to end."""
        spans = [*self.spans[what], *((at, at) for at in self.instants[what])]
        return any(began <= end and start <= ended for began, ended in spans)

    def calm_from(self, start, device_name, seconds):
        """The first instant from which the hub ran, and could hear and reach the device, for so many seconds."""
        for began, ended in sorted([*self.spans["dead",], *self.spans["trouble", device_name]]):
            if began <= start + seconds and ended > start:
                start = ended
        return start


class UnrulyHouse:
    def __init__(self, home, seed):
        self.home = home
        self.house = home.house
        self.chance = random.Random(seed)
        self.record = Record(home.house)
        self.messages = []
        """Each with the instant at which it reached the phone."""
        self.blamed = set()
        """The instant and the device of each move that the journal put down to a person."""
        self.owners_commands = []
        self.ended_at = math.inf
        self._theme = THEMES[seed % len(THEMES)]
        self._backup = None
        self._edits = 0
        self._build()
        self.devices = self.house.devices
        home.phone.observe = self._receive

    def _build(self):
        house, pick = self.house, self.chance.choice
        house.faults = Faults(delay=pick([0.01, 0.05, 0.4]))
        room = house.room("den")
        Thermometer(room, "thermometer", check_in=10 * MINUTE).forced = 17.0
        Relay(room, "heater", has_timer=pick([False, True]))
        Relay(house, "pump", reports_state=pick([False, True]), faults=Faults(delay=0.01))
        Valve(house, "tap", **pick([{}, {"travel": 4}, {"travel": 12, "reports_activity": True}]))
        Valve(house, "mains", open=True, travel=pick([0, 12]), reports_activity=True)
        says = pick([{}, {"reports_position": True}, {"reports_position": True, "reports_activity": False}])
        GarageDoor(house, "garage", one_button=pick([False, True]), **says)
        Lock(house, "lock", travel=3, reports_activity=pick([False, True]))
        lands = pick([{}, {"overshoot": 4}, {"rounds_to": 5}])
        Cover(house, "blind", reports_activity=pick([False, True]), echoes_target=pick([False, True]), **lands)
        Thermostat(house.room("lounge"), "radiator", mode="off", mode_setpoints={"heat": 16, "off": 7})
        Lamp(house, "lamp", fade=pick([0, 2]), color_temperature=4000, recalls={"color_temperature": 2700})
        LeakSensor(house.room("cellar"), "puddle")
        Contact(room, "window", kind="window")

    async def play(self, steps):
        (self.home.directory / "engine.toml").write_text("")
        await self.home.start(
            "\n".join(f"[{id}]\n{text}" for id, text in GOALS.items()), SETTINGS, check_clock_every=60
        )
        self._mode = (await self.home.ask("mode"))["mode"]
        await self.back_up()
        people = [self.set_a_flag] * 5 + [self.move_by_hand, self.turn_back, self.command, self.answer] * 2
        world = [self.change_the_temperature, self.leak, self.open_the_window] * 2
        faults = [self.drop_out, self.stall, self.lose_a_command, self.jam, self.obstruct]
        owner = [self.pause_a_goal, self.pause_the_house, self.stop_the_hub, *[self.resume] * 4]
        owner += [self.edit, self.release, self.back_up, self.restore, self.kill, self.kill]
        for _ in range(steps):
            await self._pick([*people, *world, *faults, *owner], key=lambda event: event.__name__, favour=3)()
            await self._note_what_the_owner_chose()
            if self.chance.random() < 0.08:  # while the hub is still dealing with it
                for _ in range(self.chance.randrange(12)):
                    await sleep(0)
                await self.kill()
            await sleep(self.chance.choice([0.02, 0.3, 1, 2, 2, 4, 7, 7, 40, 150, 400]))
        await sleep(30 * MINUTE)
        await self._read_the_journal()
        self.ended_at = self.house.now

    def _pick(self, options, key=str, favour=20):
        options = list(options)
        return self.chance.choices(options, [favour if key(option) in self._theme else 1 for option in options])[0]

    # People, and the world.

    async def set_a_flag(self):
        await self.home.ask("flags.set", flag=self._pick(FLAGS), value=self.chance.random() < 0.65)

    async def move_by_hand(self):
        name = self._pick(["heater", "tap", "mains", "garage", "blind"])
        self.record.note("hand", name)
        self.devices[name].by_hand(**{"on" if name == "heater" else "open": self.chance.random() < 0.7})

    async def turn_back(self):
        for name in ("garage", "blind"):
            if self.devices[name].moving:
                self.record.note("hand", name)
                self.devices[name].reverse()

    async def command(self):
        name = self._pick([*MAX_ON, "mains", "garage"])
        word = "on" if isinstance(self.devices[name], Relay) else "open"
        self.record.note("hand", name)
        self.record.note("command", name)
        self.record.set("hand", name, to=True)
        with contextlib.suppress(Refusal):
            [result] = (await self.home.ask("devices.set", name=name, words=[word]))["results"]
            self.owners_commands.append((self.house.now, name, word, result["result"]))
        self.record.set("hand", name, to=False)

    async def answer(self):
        for approval in (await self.home.ask("approvals.list"))["approvals"]:
            answer = self.chance.choice(["approve", "approve", "reject"])
            self.record.note(answer)
            await self.home.ask(f"approvals.{answer}", id=approval["id"])

    async def change_the_temperature(self):
        self.devices["thermometer"].forced = self.chance.choice([16.0, 17.0, 24.0])

    async def leak(self):
        await self._set_off(self.house.rooms["cellar"], "wet")

    async def open_the_window(self):
        await self._set_off(self.devices["window"], "open")

    async def _set_off(self, thing, cause):
        """It turns true or false, or true for an instant only."""
        setattr(thing, cause, not getattr(thing, cause))
        if self.chance.random() < 0.5:
            setattr(thing, cause, False)

    # Faults.

    async def drop_out(self):
        device = self.devices[self._pick(["thermometer", *MAX_ON, "garage", "mains", "blind"])]
        if device.connected:
            seconds = self.chance.choice([3, 40, 300])
            self._trouble(device, seconds)
            self.record.spans["away", device.name].append((self.house.now, self.house.now + seconds))
            device.drop_out()
            self.house.loop.call_later(seconds, device.come_back)

    async def stall(self):
        """A relay that never answers is spared: with word of its dropout held up too, no hub could know."""
        seconds = self.chance.choice([1, 10])
        for device in self.devices.values():
            if getattr(device, "reports_state", True):
                self._trouble(device, seconds)
                device.stall(seconds)

    async def lose_a_command(self):
        self.devices[self._pick(["heater", "tap", "mains", "garage", "lock"])].lose_next = 1

    async def jam(self):
        device = self.devices[self._pick(["mains", "lock", "garage"])]
        if device.reports_activity:
            device.jam_next = self.chance.choice([1, 3])

    async def obstruct(self):
        self.devices["garage"].obstructed = not self.devices["garage"].obstructed

    def _trouble(self, device, seconds):
        self.record.spans["trouble", device.name].append((self.house.now, self.house.now + seconds))

    # The owner, and the hub's process.

    async def pause_a_goal(self):
        await self.home.ask("goals.pause", name=self._pick(GOALS))

    async def pause_the_house(self):
        await self.home.ask("pause")

    async def stop_the_hub(self):
        await self.home.ask("mode", name="paused")

    async def resume(self):
        await self.home.ask("mode", name=self._mode)
        await self.home.ask("resume")
        for goal_id in GOALS:
            await self.home.ask("goals.resume", name=goal_id)

    async def edit(self):
        goal_id = self._pick(GOALS)
        self._edits += 1
        await self.home.activate(f"[{goal_id}]\n{GOALS[goal_id]}\npriority = {self._edits % 90}")

    async def release(self):
        goal_id = self._pick(["leak", "shut"], favour=3)
        self.record.note("release", goal_id)
        await self.home.ask("goals.release", name=goal_id)

    async def back_up(self):
        self._backup = Path((await self.home.ask("backups.create"))["path"]).rename(self.home.directory / "backup.zip")

    async def restore(self):
        await self._read_the_journal()
        self.record.note("restore")
        await self.kill(meanwhile=restore(self.home.directory, self._backup))

    async def kill(self, meanwhile=None):
        self.record.set("dead", to=True)
        await self.home.kill()
        if meanwhile:
            await meanwhile
        elif self.chance.random() < 0.4:
            await self.chance.choice([self.leak, self.open_the_window, self.move_by_hand, self.turn_back])()
        await sleep(self.chance.choice([0.1, 5, 90]))
        await self.home.revive()
        self.record.set("dead", to=False)

    # Keeping the record.

    async def _receive(self, events):
        known = {event for _, event in self.messages}
        self.messages += [(self.house.now, event) for event in events if event not in known]

    async def _note_what_the_owner_chose(self):
        """They are asked of the hub, since a restore takes them back."""
        mode = await self.home.ask("mode")
        flags = (await self.home.ask("flags.list"))["flags"]
        self.record.set("full stop", to=mode["mode"] == "paused")
        for flag in FLAGS:
            self.record.set("flag off", flag, to=not flags.get(flag))
        for goal in (await self.home.ask("goals.list"))["goals"]:
            self.record.set("paused", goal["id"], to=goal["paused"])
            self.record.set("stopped", goal["id"], to=goal["paused"] or mode["paused"] or mode["mode"] == "paused")

    async def _read_the_journal(self):
        offset = self.home.local().timestamp() - self.house.now
        for entry in await self.home.journal("moved"):
            if "a person" in entry["text"]:
                self.blamed.add((datetime.fromisoformat(entry["at"]).timestamp() - offset, entry["device"]))
