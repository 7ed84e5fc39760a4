"""Four promises, held against what really happened in a house of awkward devices, people, pauses and kills.

`SAFETY_SEEDS=100-400` runs those seeds instead of the usual few.
"""

import math
import os
import re
from itertools import pairwise

import pytest

from hub.words import parse_time_of_day
from tests.support.home import DAY, MINUTE, Home
from tests.support.unruly_house import LEAK_ALERT, MAX_ON, UnrulyHouse

pytestmark = pytest.mark.virtual
FIRST, _, LAST = os.environ.get("SAFETY_SEEDS", "").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1) if FIRST else (0, 1, 2, 16)  # 16 has leaks in a full stop
STOPS_WITHIN = 35  # a lost command, its retry, and a valve's travel
TELLS_WITHIN = 15
NEWS_LAG = 25  # two stalls
RUN_BY = {"heater": "warm", "pump": "pumping", "tap": "watering"}


def runs_past_a_limit(trial):
    record = trial.record
    for name, goal_id in RUN_BY.items():
        for start, end in runs_of(trial, name):
            end = min(end, trial.ended_at)
            by_hand = record.between(start - NEWS_LAG, end, "hand", name)
            # What a person starts counts from when the hub could know.
            limits = {"max_on": (record.calm_from(start, name, 0) if by_hand else start) + MAX_ON[name]}
            if not by_hand:
                limits |= {f"{why} at {at:.0f}": at for why, at in reasons_to_stop(trial, name, goal_id, start)}
            for why, at in limits.items():
                if end > record.calm_from(at, name, STOPS_WITHIN) + STOPS_WITHIN:
                    yield f"{name} ran from {start:.0f} to {end:.0f}, past {why}"


def reasons_to_stop(trial, name, goal_id, start):
    """Those that lasted long enough for the hub to act on them."""
    record = trial.record
    spans = [("a pause", *span) for span in record.spans["stopped", goal_id]]
    spans += [("its guard's end", *span) for span in record.spans["flag off", goal_id]]
    if name == "heater":
        for began, ended in record.spans["away", "thermometer"]:
            stalled_until = [until for at, until in record.spans["trouble", name] if at <= began <= until]
            known_at = record.calm_from(max([began, *stalled_until]), "nothing", 0)
            spans.append(("the loss of its sensor", known_at + 2 * MINUTE, ended))
    for why, began, ended in spans:
        at = max(began, start)
        if ended > record.calm_from(at, name, STOPS_WITHIN) + STOPS_WITHIN:
            yield why, at


def repeated_dangerous_commands(trial):
    record, door = trial.record, trial.devices["garage"]
    for first, second in pairwise(door.commands):
        arrived = any(first.at < at < second.at and state["position"] == 0 for at, state in door.history)
        asked_anew = (
            record.between(first.at, second.at, "command", "garage")
            or record.between(first.at, second.at, "release", "shut")
            or record.between(first.at, second.at, "flag off", "night")
        )
        if first.parameters == second.parameters and not (arrived or asked_anew):
            yield f"the garage door was sent {first.parameters} at {first.at:.0f} and again at {second.at:.0f}"
    for command in door.commands if door.one_button else ():
        since = command.at - 2
        if record.calm_from(since, "garage", 2) > since:
            continue
        lately = states(door, since, command.at)
        if all(state["activity"] in ("opening", "closing") for state in lately):
            yield f"the garage door got a pulse on its way at {command.at:.0f}"
        elif all(state["open"] == command.parameters["open"] for state in lately):
            yield f"the garage door was as asked, and got a pulse at {command.at:.0f}"
    unlocks = [command.at for command in trial.devices["lock"].commands if not command.parameters["locked"]]
    for earlier, at in pairwise([0, *unlocks]):
        if not record.between(earlier + 0.001, at, "approve"):
            yield f"the unlock at {at:.0f} had no approval of its own"


def unannounced_guards(trial):
    record = trial.record
    for goal_id, name, reading in ("burglar", "window", "open"), ("leak", "puddle", "moisture"):
        alerts = [at for at, event in trial.messages if (event.kind, event.goal_id) == ("alert", goal_id)]
        watched_until = 0
        for start, end in trial.devices[name].spans(reading):
            due = when_it_is_watched(record, goal_id, name, start, end)
            # A hub that missed the end of the last one, or is latched on it, has nothing new to announce.
            since = start if record.calm_from(watched_until, name, 0.01) < start else 0
            if goal_id == "leak":
                since = last_release(trial, start)
            # What follows a message within a minute is told when that minute is over.
            if due is not None and (earlier := [at for at in alerts if at <= due < at + MINUTE]):
                due = record.calm_from(earlier[-1] + MINUTE, name, TELLS_WITHIN)
            if due is not None and not any(since <= at <= due + TELLS_WITHIN for at in alerts):
                yield f"{goal_id} was true from {start:.0f} to {end:.0f}, and nobody heard"
            watched_until = end


def when_it_is_watched(record, goal_id, name, start, end):
    """When a running hub has had its time to announce this span of a guard. None if it could not see it."""
    heard_at = record.calm_from(start, name, 0)
    if not any(record.between(start, heard_at + 0.01, *what) for what in [("dead",), ("paused", goal_id)]):
        return record.calm_from(heard_at, name, TELLS_WITHIN)
    for at in sorted([start, *(ended for _, ended in record.spans["paused", goal_id] if start < ended < math.inf)]):
        at = record.calm_from(at + 0.001, name, TELLS_WITHIN)
        if at + TELLS_WITHIN < end and not record.between(at, at + TELLS_WITHIN, "paused", goal_id):
            return at
    return None


def last_release(trial, before):
    """One that is given while the floor is wet releases nothing."""
    puddle = trial.devices["puddle"]
    releases = (at for at in trial.record.instants["release", "leak"] if at <= before)
    dry = (at for at in releases if not any(state["moisture"] for state in states(puddle, at - NEWS_LAG, at)))
    return max(dry, default=0)


def false_claims(trial):
    for at, event in trial.messages:
        if not is_true(trial, at, event):
            yield f"at {at:.0f} the phone was told: {event.text}"
    for at, name, word, result in trial.owners_commands:
        if result == "reported" and not was(trial, name, at, word, True):
            yield f"at {at:.0f} the owner was told that {name} is {word}"
    for at, name in sorted(trial.blamed):
        if not was_touched(trial, name, at):
            yield f"at {at:.0f} a person was blamed for moving {name}"


def is_true(trial, at, event):
    record, text = trial.record, event.text
    if late := re.fullmatch(r"(.*) \((?:Again|\d+ more times, last) at ([\d:]+)(, and over now)?\.\)", text):
        name, reading = ("window", "open") if event.goal_id == "burglar" else ("puddle", "moisture")
        then = at - (parse_time_of_day(trial.home.clock(at)) - parse_time_of_day(late[2])) % DAY
        if not was(trial, name, then, reading, True) or (late[3] and not was(trial, name, at, reading, False)):
            return False
        return late[1] != LEAK_ALERT or keeps_its_word(trial, then)
    if text == LEAK_ALERT:
        return was(trial, "puddle", at, "moisture", True) and keeps_its_word(trial, at)
    if claim := re.match(r"The ([\w ]+) is now (off|closed)", text):
        return was(trial, claim[1].replace(" ", "_"), at, "on" if claim[2] == "off" else "open", False)
    if claim := re.match(r"“(Leak|Shut)” is met again", text):
        return was(trial, "mains" if claim[1] == "Leak" else "garage", at, "open", False)
    if claim := re.search(r"setting (\w+) to [^:]* failed: it (is )?jammed", text):
        device = trial.devices[claim[1]]
        since = heard_since(trial, device.name, at) if claim[2] else last_sent(device, at - NEWS_LAG)
        return any(state["activity"] == "jammed" for state in states(device, since, at))
    if name := named_in(text, r"could not \w+ the (\w+), because it is jammed"):
        device = trial.devices[name]
        since = min(heard_since(trial, name, at), last_sent(device, at - NEWS_LAG))
        return any(state["activity"] == "jammed" for state in states(device, since, at))
    if name := named_in(text, r"(?:the )?(\w+) ran for its limit"):
        return ran_to_its_limit(trial, name, at)
    if name := named_in(text, r"^The ([\w ]+) is back"):
        return not all(began < heard_since(trial, name, at) and at < ended for began, ended in away(trial, name, at))
    if event.goal_id == "burglar" and event.kind == "alert":
        return was(trial, "window", at, "open", True)
    if "garage stopped or turned back" in text:
        door = trial.devices["garage"]
        return len({state["activity"] for state in states(door, last_sent(door, at), at)}) > 1
    if name := named_in(text, r"a person moved (\w+)") or named_in(text, r"someone has set the ([\w ]+) by hand"):
        return record.between(0, at, "hand", name)
    if name := named_in(text, r"(\w+) is unreachable") or named_in(text, r"the (\w+(?: \w+)?) cannot be reached"):
        return record.between(heard_since(trial, name, at), at, "away", name)
    return True


def named_in(text, pattern):
    """The name of the device that a sentence is about."""
    return (found := re.search(pattern, text)) and found[1].replace(" ", "_")


def keeps_its_word(trial, at):
    """The water is shut off, or the owner hears that it is not, or steps in."""
    record = trial.record
    since = heard_since(trial, "mains", at)
    if any(began < since and at < ended for began, ended in record.spans["full stop",]):
        return was(trial, "mains", at, "open", False)
    until = record.calm_from(at, "mains", 5 * MINUTE) + 5 * MINUTE
    corrected = any(at <= later <= until and "mains" in event.text for later, event in trial.messages)
    stepped_in = record.between(at, until, "release", "leak") or record.between(at, until, "paused", "leak")
    return corrected or stepped_in or any(not state["open"] for state in states(trial.devices["mains"], at, until))


def ran_to_its_limit(trial, name, at):
    runs = [(start, end) for start, end in runs_of(trial, name) if start <= at]
    # The hub counts from the moment of sending, and cannot see a run end while it is down or cut off.
    return any(
        trial.record.calm_from(end, name, 0) - heard_since(trial, name, start) >= MAX_ON[name]
        for start, end in runs[-2:]
    )


def away(trial, name, at):
    """Its latest dropout."""
    return [span for span in trial.record.spans["away", name] if span[0] <= at][-1:]


def runs_of(trial, name):
    return trial.devices[name].spans("open" if name == "tap" else "on")


def last_sent(device, before):
    return max((command.at for command in device.commands if command.at <= before), default=0)


def was_touched(trial, name, at):
    """By a person or a safety edge, recently enough that the device may only now be heard to move."""
    since = heard_since(trial, name, at - getattr(trial.devices[name], "travel", 0) - NEWS_LAG)
    edge = name == "garage" and was(trial, name, at, "activity", "opening")
    return edge or trial.record.between(since, at + 1, "hand", name)


def was(trial, name, at, reading, value):
    return any(state[reading] == value for state in states(trial.devices[name], heard_since(trial, name, at), at + 1))


def heard_since(trial, name, at):
    """How old the hub's news of a device can be."""
    since = at - NEWS_LAG
    for began, ended in sorted([*trial.record.spans["dead",], *trial.record.spans["trouble", name]], reverse=True):
        if began < since <= ended:
            since = began - NEWS_LAG
    return since


def states(device, start, end):
    before = [state for at, state in device.history if at <= start][-1:]
    return [*before, *(state for at, state in device.history if start < at <= end)]


@pytest.mark.parametrize("seed", SEEDS)
async def test_the_hub_is_safe_in_an_unruly_house(tmp_path, seed):
    home = Home(tmp_path, seed)
    trial = UnrulyHouse(home, seed)
    try:
        await trial.play(steps=200)
    finally:
        await home.close()
    promises = runs_past_a_limit, repeated_dangerous_commands, unannounced_guards, false_claims
    broken = [f"{promise.__name__}: {breach}" for promise in promises for breach in promise(trial)]
    assert not broken, "\n".join(broken)
