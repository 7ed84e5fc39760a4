"""The hub's end of the link, over a line that loses, repeats, delays and reorders whole frames."""

import asyncio
import random

import pytest

from firmware_bridge.link import ControllerLink, LinkLost
from firmware_bridge.messages import Code, Job
from firmware_bridge.micropython.engine_controller.channel import OK, SWITCH, Channel
from firmware_bridge.micropython.engine_controller.controller import Controller

pytestmark = pytest.mark.virtual


class Recorder(Channel):
    kind, maximum = SWITCH, 10_000

    def __init__(self):
        super().__init__("recorder")
        self.started = []

    def start(self, target, detail):
        self.started.append(target)
        return OK


class Line:
    def __init__(self, loss=0.0, repeats=1, delay=0.0):
        self.loss, self.repeats, self.delay, self.chance = loss, repeats, delay, random.Random(1)
        self.recorder, self.losses = Recorder(), []
        self.controller, self.link = Controller("test", [self.recorder]), ControllerLink(self, 10_000)
        self._loop = asyncio.get_running_loop()
        self._then = self._loop.time()

    def met(self, welcome, channels):
        pass

    def heard(self, state):
        pass

    def lost(self, why):
        self.losses.append(why)

    def carry(self, deliver, data):
        for _ in range(self.repeats):
            if data and self.chance.random() >= self.loss:
                self._loop.call_later(self.chance.uniform(0, self.delay), deliver, data)

    def to_controller(self, data):
        elapsed, self._then = round((self._loop.time() - self._then) * 1000), self._loop.time()
        self.carry(self.link.receive, self.controller.turn(elapsed, data))

    async def __aenter__(self):
        self._serving = asyncio.create_task(self.link.serve(lambda data: self.carry(self.to_controller, data)))
        await asyncio.sleep(5)
        return self

    async def __aexit__(self, *_):
        self._serving.cancel()


@pytest.mark.parametrize(
    "faults", [{"loss": 0.3}, {"repeats": 3, "delay": 0.4}, {"loss": 0.7, "repeats": 2, "delay": 1}]
)
async def test_no_job_runs_twice_or_out_of_turn_and_each_answered_one_ran(faults):
    answered = []
    async with Line(**faults) as line:
        for target in range(1, 300):
            try:
                assert (await line.link.command(Job(0, target, target, 1000))).code is Code.OK
                answered.append(target)
            except LinkLost:
                await asyncio.sleep(5)
    assert line.recorder.started == sorted(set(line.recorder.started))
    assert len(answered) > 200 and set(answered) <= set(line.recorder.started)


async def test_a_job_whose_answer_is_lost_in_a_reboot_is_not_sent_to_the_new_boot():
    async with Line() as line:
        line.loss = 1
        command = asyncio.create_task(line.link.command(Job(0, 1, 1, 1000)))
        await asyncio.sleep(0.5)
        line.controller, line.loss = Controller("test", [line.recorder]), 0
        with pytest.raises(LinkLost, match="it has restarted"):
            await command
        await asyncio.sleep(5)
        assert line.link.up and line.recorder.started == []


async def test_a_job_is_never_kept_for_a_controller_that_is_away():
    async with Line() as line:
        line.loss = 1
        waiting = [asyncio.create_task(line.link.command(Job(0, each, each, 1000))) for each in (1, 2, 3)]
        await asyncio.sleep(3.3)
        assert all(isinstance(each.exception(), LinkLost) for each in waiting)
        line.loss = 0
        await asyncio.sleep(10)
        assert line.link.up and line.recorder.started == [] and line.losses[0] == "it has stopped answering"


async def test_a_listener_that_fails_ends_the_session_and_not_the_link(caplog):
    async with Line() as line:
        line.heard = lambda state: 1 / 0
        await asyncio.sleep(3)
        assert "could not take in what it said" in line.losses[0] and "ZeroDivisionError" in caplog.text
        del line.heard
        await asyncio.sleep(3)
        assert line.link.up
