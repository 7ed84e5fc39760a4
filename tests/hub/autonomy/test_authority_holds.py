"""A seeded walk through modes, enrollments, revocations, approvals, expiry, discovery, learning and crashes.

The walk keeps its own account of who may move what, and every command that reaches the house is held against it.
"""

import asyncio
import contextlib
import random
from asyncio import sleep

import pytest

from hub.errors import Refusal
from integrations.simulator import Faults, Lamp, LuxSensor, MotionSensor
from tests.support.home import HOUR, MINUTE, Home

pytestmark = pytest.mark.virtual
GOAL = '[desk]\nmaintain = "300 <= den.illuminance <= 400"\nusing = ["den.lights"]\nlearn = true\nyield_for = "5m"'


class Walk:
    def __init__(self, home, seed):
        self.home, self.chance, house = home, random.Random(seed), home.house
        house.faults = Faults(loss=0.2)
        self.hall, self.den = house.room("hall"), house.room("den")
        MotionSensor(self.hall, "motion")
        LuxSensor(self.den, "lux", threshold=5)
        self.lamps, self.mode = [], "supervised"
        self.enrolled = {}  # by id: the names it holds, when it expires, and whether it may act
        self.approved, self.violations, self.commands = set(), [], 0
        for _ in range(2):
            self.add_lamp(self.hall)
        self.desk = self.add_lamp(self.den)

    def add_lamp(self, room):
        lamp = Lamp(room, f"lamp_{len(self.lamps)}", on=True, max_lux=900)
        deliver = lamp.command
        lamp.command = lambda parameters: (self.judge(lamp), deliver(parameters))
        self.lamps.append(lamp)
        return lamp

    def judge(self, lamp):
        now = self.home.house.now
        enrolled = any(lamp.name in names and now < ends and acts for names, ends, acts in self.enrolled.values())
        if lamp is self.desk:
            allowed = self.mode in ("supervised", "delegated")
        else:
            allowed = enrolled and (
                self.mode == "delegated" or (self.mode == "supervised" and lamp.name in self.approved)
            )
            self.commands += 1
        self.approved.discard(lamp.name)
        self.violations += [] if allowed else [f"{lamp.name} at {now} in {self.mode}"]

    async def change_mode(self):
        mode = self.chance.choice(["observe", "supervised", "supervised", "delegated", "delegated", "paused"])
        self.approved = self.approved if mode == self.mode else set()
        self.mode = mode
        await self.home.ask("mode", name=mode)

    async def enroll(self):
        names = [each.name for each in self.lamps if each.room is self.hall and self.chance.random() < 0.5]
        hours, ceiling = self.chance.choice([0.1, 1, 24]), self.chance.choice(["low", "low", "low", "read_only"])
        id = str(len(self.enrolled) + 1)
        self.enrolled[id] = names, self.home.house.now + hours * HOUR, ceiling == "low"
        try:
            await self.home.ask(
                "autonomy.enroll",
                plugin="home",
                strategy="lighting.empty-room/v1",
                targets=["simulator"],
                entities=["motion", *names],
                capabilities=["home.light"],
                privacy=["sensitive"],
                limits={"empty_minutes": 1},
                expires_hours=hours,
                risk_ceiling=ceiling,
            )
        except Refusal:
            del self.enrolled[id]

    async def revoke(self):
        if self.enrolled:
            id = self.chance.choice(list(self.enrolled))
            self.enrolled[id] = [], 0, False
            await self.home.ask("enrollments.disable", id=id)

    async def approve(self):
        for proposal in (await self.home.ask("proposals.list"))["proposals"][-3:]:
            if proposal["status"] == "pending_approval":
                self.approved.add(proposal["text"].split()[1])
            with contextlib.suppress(Refusal):
                await self.home.ask("proposals.approve", id=proposal["id"])

    async def discover(self):
        self.add_lamp(self.chance.choice([self.hall, self.den]))

    async def use_the_lamps(self, wait=61 * MINUTE):
        self.hall.move()
        for lamp in self.lamps:
            lamp.by_hand(on=True, brightness=self.chance.randint(5, 30))
        await sleep(self.chance.choice([0, wait]))

    async def correct(self):
        await self.home.ask(
            "learning.correct", goal="desk", preference="illuminance", value=self.chance.randint(100, 900)
        )

    async def crash(self):
        await self.home.restart(down_for=self.chance.choice([0.1, 10 * MINUTE]))

    async def in_the_midst_of_a_command(self):
        """Changes its mind after an intent is recorded, and before the command can leave."""
        commands, begun = self.home.hub.commands, asyncio.Event()
        submit = commands.submit
        commands.submit = lambda command: ((verdict := submit(command)).sent and begun.set(), verdict)[1]
        await self.use_the_lamps(wait=0)
        begun.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2 * HOUR):
                await begun.wait()
            await self.chance.choice([self.change_mode, self.revoke, self.crash])()


@pytest.mark.parametrize("seed", [0, 1, 2, *(pytest.param(each, marks=pytest.mark.full) for each in range(3, 12))])
async def test_no_command_leaves_without_a_current_exact_authority(tmp_path, seed):
    home = Home(tmp_path, seed)
    walk = Walk(home, seed)
    steps = [walk.change_mode, walk.enroll, walk.approve, walk.use_the_lamps] * 2
    steps += [walk.revoke, walk.discover, walk.correct, walk.crash, walk.in_the_midst_of_a_command]
    try:
        await home.start(GOAL)
        mandate = home.hub.heart.goals["desk"].activation.mandate
        for _ in range(120):
            await walk.chance.choice(steps)()
            await sleep(walk.chance.choice([0, 0, 0.001, 2, 2 * MINUTE]))
            assert home.hub.heart.goals["desk"].activation.mandate == mandate
    finally:
        await home.close()
    assert walk.violations == [] and walk.commands > 0
