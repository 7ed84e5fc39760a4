"""The life of a command, event by event."""

import itertools
import math
import random

import pytest

from hub.actors import OWNER
from hub.commands.machine import OPEN, CommandEvent, CommandState, CommandTraits, Landing, On, Phase, advance, reason_of
from hub.reasons import Reason

NEVER = math.inf
SWITCH = CommandTraits(settle=2)
TOGGLE = CommandTraits(settle=2, toggles=True)
BLIND = CommandTraits(settle=2, travel=30, least_wait=30, stoppable=True)
GATE = CommandTraits(settle=2, travel=60, least_wait=60, stoppable=True, dangerous=True)
LOCK = CommandTraits(settle=2, travel=8, least_wait=8)
PULSE = CommandTraits(idempotent=False, answers=False)
TASK = CommandTraits(idempotent=False, task=True)
SENT = [(On.RECORDED, 0), (On.ACCEPTED, 0)]
SLOW = (On.ACCEPTED, 0, "", None, False, 60)
BUSY = (On.PROGRESS, 1, "", None, True)


def after(traits, events, **fields):
    state = CommandState("1-1", OWNER, "family", "domain", {"x": 1}, {}, 0, 30, traits, **fields)
    for event in events:
        state = advance(state, CommandEvent(*event))
    return state


def about(seconds):
    """With the jitter of a retry."""
    return pytest.approx(seconds, abs=0.25)


# fmt: off
COURSES = {
    "answered and confirmed": (SWITCH, [*SENT, (On.ANSWERED, 1), (On.ACHIEVED, 3)], Phase.DONE, NEVER, 0),
    "answered before its receipt": (SWITCH, [SENT[0], (On.ANSWERED, 0), SENT[1]], Phase.SETTLING, 2, 0),
    "unanswered": (SWITCH, SENT, Phase.SENT, 30, about(2)),
    "answered late": (SWITCH, [*SENT, (On.NO_EVIDENCE, 30), (On.ANSWERED, 40)], Phase.DONE, NEVER, 0),
    "refused": (SWITCH, [SENT[0], (On.REFUSED, 1, "no")], Phase.FAILED, NEVER, about(3)),
    "withdrawn": (SWITCH, [(On.WITHDRAWN, 0)], Phase.NOT_SENT, NEVER, 0),
    "a measurement is to come": (SWITCH, [*SENT, (On.ANSWERED, 1), (On.PROVISIONAL, 3)], Phase.SETTLING, 30, 0),
    "back from a dropout": (SWITCH, [*SENT, (On.RETURNED, 1)], Phase.SENT, 30, 0),
    "open at a restart": (SWITCH, [*SENT, (On.RESTARTED, 9)], Phase.UNCONFIRMED, NEVER, 9),
    "fading": (SWITCH, [*SENT, (On.PROGRESS, 1, "", Landing.SHORT)], Phase.TRAVELLING, 6, NEVER),
    "known to take a minute": (SWITCH, [SENT[0], SLOW], Phase.SENT, about(62), about(62)),
    "a word early in that minute": (SWITCH, [SENT[0], SLOW, (On.PROGRESS, 1)], Phase.TRAVELLING, about(62), NEVER),
    "rounded": (SWITCH, [*SENT, (On.PROGRESS, 1, "", Landing.NEAR), (On.NO_EFFECT, 6)], Phase.DONE, NEVER, 0.5),

    "a toggle, unanswered": (TOGGLE, [*SENT, (On.NO_EVIDENCE, 30)], Phase.UNCONFIRMED, NEVER, NEVER),
    "a toggle, back from a dropout": (TOGGLE, [*SENT, (On.RETURNED, 1)], Phase.SENT, 30, NEVER),
    "a toggle at a restart": (TOGGLE, [(On.RESTARTED, 1)], Phase.SENT, 30, NEVER),
    "a toggle that was refused": (TOGGLE, [SENT[0], (On.REFUSED, 0, "no")], Phase.FAILED, NEVER, about(2)),

    "a blind that says nothing": (BLIND, SENT, Phase.SENT, 30, 30),
    "a blind that is busy": (BLIND, [*SENT, BUSY], Phase.TRAVELLING, 181, NEVER),
    "a blind that is stuck": (BLIND, [*SENT, BUSY, (On.NO_EFFECT, 181)], Phase.JAMMED, NEVER, NEVER),
    "a blind that is stopped": (BLIND, [*SENT, BUSY, (On.STOPPED, 5), (On.NO_EFFECT, 8)], Phase.OVERRULED, NEVER, 0),
    "a blind that arrives": (BLIND, [*SENT, BUSY, (On.STOPPED, 5), (On.ANSWERED, 6)], Phase.SETTLING, 8, 0),
    "a blind that stalls": (BLIND, [*SENT, (On.PROGRESS, 1), (On.NO_EFFECT, 31)], Phase.STALLED, NEVER, 3631),

    "a gate that reverses": (GATE, [*SENT, BUSY, (On.OPPOSED, 3)], Phase.REVERSED, NEVER, NEVER),
    "a gate that never arrives": (GATE, [*SENT, (On.NO_EFFECT, 60)], Phase.FAILED, NEVER, NEVER),
    "a gate on its way at a restart": (GATE, [*SENT, BUSY, (On.RESTARTED, 5)], Phase.TRAVELLING, 65, NEVER),
    "a gate shut by hand": (GATE, [*SENT, BUSY, (On.OPPOSED, 3), (On.ANSWERED, 99)], Phase.DONE, NEVER, 114),

    "a lock that jams": (LOCK, [*SENT, BUSY, (On.JAMMED, 2)], Phase.JAMMED, NEVER, 10),

    "a pulse": (PULSE, [*SENT, (On.NO_EVIDENCE, 0)], Phase.UNCONFIRMED, NEVER, NEVER),
    "a pulse whose receipt is lost": (PULSE, [SENT[0], (On.RECEIPT_LOST, 1)], Phase.IN_DOUBT, 1, NEVER),
    "a pulse at a restart": (PULSE, [(On.RESTARTED, 1), (On.NO_EFFECT, 2)], Phase.IN_DOUBT, 7, NEVER),
    "a pulse that is given up": (PULSE, [(On.RESTARTED, 1), (On.NO_EVIDENCE, 3600)], Phase.UNCONFIRMED, NEVER, NEVER),

    "a task": (TASK, [SENT[0], (On.TASK_RUNS, 1)], Phase.RUNNING, 1.5, NEVER),
    "a task whose poll fails": (TASK, [SENT[0], (On.TASK_RUNS, 1), (On.RECEIPT_LOST, 2)], Phase.RUNNING, 2.5, NEVER),
    "a task at a restart": (TASK, [SENT[0], (On.TASK_RUNS, 1), (On.RESTARTED, 500)], Phase.RUNNING, 500, NEVER),
    "a task that is lost": (TASK, [SENT[0], (On.TASK_RUNS, 1), (On.RECEIPT_LOST, 4000)], Phase.IN_DOUBT, 4000, NEVER),
}
# fmt: on


@pytest.mark.parametrize("course", COURSES)
def test_where_a_course_of_events_leads(course):
    traits, events, *expected = COURSES[course]
    state = after(traits, events)
    assert [state.phase, state.due_at, state.retry_at] == expected


@pytest.mark.parametrize(
    ("traits", "events", "earlier", "reason"),
    [
        (SWITCH, SENT, {}, Reason.SENDING),
        (SWITCH, SENT, {"tries": 3}, Reason.RETRYING),
        (SWITCH, SENT, {"tries": 10}, Reason.NO_ANSWER),
        (SWITCH, [*SENT, (On.ANSWERED, 1), (On.NO_EFFECT, 3)], {"tries": 3, "failures": 2}, Reason.NO_EFFECT),
        (LOCK, [*SENT, (On.JAMMED, 2)], {}, Reason.RETRYING),
        (LOCK, [*SENT, (On.JAMMED, 2)], {"tries": 3, "failures": 2}, Reason.JAMMED),
        (GATE, [*SENT, (On.JAMMED, 2)], {}, Reason.JAMMED),
        (GATE, [*SENT, (On.NO_EVIDENCE, 60)], {}, Reason.NO_ANSWER),
        (PULSE, [*SENT, (On.NO_EVIDENCE, 0)], {}, Reason.UNCONFIRMED),
    ],
)
def test_how_a_command_stands(traits, events, earlier, reason):
    assert reason_of(after(traits, events, **earlier)) is reason


@pytest.mark.parametrize("traits", [SWITCH, TOGGLE, BLIND, GATE, LOCK, PULSE, TASK])
def test_no_course_of_events_reopens_a_command_or_leaves_an_open_one_unattended(traits):
    chance = random.Random(1)
    for _ in range(300):
        state, kinds = after(traits, []), chance.choices(list(On), k=12)
        for at, kind in zip(itertools.accumulate(chance.choices([0, 1, 40], k=12)), kinds, strict=True):
            before, state = state, advance(state, CommandEvent(kind, at))
            assert before.phase in OPEN or state.phase not in OPEN
            assert (state.due_at < NEVER) == (state.phase in OPEN - {Phase.RECORDING, Phase.SENDING})


@pytest.mark.parametrize("traits", [TOGGLE, GATE])
def test_a_dangerous_command_that_may_have_left_is_never_due_again_until_it_has_worked(traits):
    chance = random.Random(2)
    inconclusive = sorted(set(On) - {On.ANSWERED, On.ACHIEVED, On.REFUSED, On.OPPOSED})
    for _ in range(300):
        events = [(kind, at) for at, kind in enumerate(chance.choices(inconclusive, k=8))]
        assert after(traits, [*SENT, *events]).retry_at == NEVER
