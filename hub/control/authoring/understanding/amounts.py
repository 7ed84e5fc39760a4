"""Which number of a request goes in which slot of a recipe."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hub.control.authoring.understanding.cues import Cues
from hub.control.authoring.understanding.quantities import HOUR, NOON, Quantity
from hub.control.authoring.understanding.terms import PAUSE, Term
from hub.control.results.authoring import SlotInfo
from hub.words import DAY, duration, parse_duration, parse_time_of_day

MAX_QUANTITIES = 8
_LENGTH = "(length)"
_KINDS = {"lx": "lux", "W": "watts", "%": "percent", "°C": "degrees", "°": "degrees", "K": "kelvin", None: "times"}
_LEADING = frozenset(["from", "until", "above", "below", "before", "after", "on", "off", "least", "most"])
"""These speak of the number after them. Other words, such as "night", may stand on either side."""
_BEFORE_A_TIME = frozenset(["at", "by", "for", "and", "around", "about", "past"])
_COUNTED = frozenset(["week", "month", "year", "kid", "room", "scene", "mood", "amp"])
_BREAKS = frozenset([PAUSE, "and", "but", "then", "or"])


@dataclass(frozen=True)
class Amounts:
    said: Mapping[str, str | float]
    derived: Mapping[str, str | float]
    """For slots whose cookbook value would clash with what was said."""
    unused: Sequence[Quantity]


@dataclass(frozen=True)
class _Fit:
    position: int
    slot: str
    value: float
    score: float


def place(terms: Sequence[Term], slots: Mapping[str, SlotInfo], cues: Cues) -> Amounts:
    found = {at: term.quantity for at, term in enumerate(terms) if term.quantity}
    options = [list(_fits(terms, at, found[at], slots, cues)) for at in list(found)[:MAX_QUANTITIES]]
    rising = [(slot["above"], key) for key, slot in slots.items() if slot["above"]]
    rising += [(low, high) for at, low in enumerate(cues.rising) for high in cues.rising[at + 1 :]]
    best = max(_assignments(options), key=lambda fits: _score(fits, list(slots), rising))
    said = {fit.slot: fit.value for fit in best}
    if cues.run and said.keys() >= {_LENGTH, *cues.run} and said[cues.run[0]] + said[_LENGTH] != said[cues.run[1]]:
        del said[cues.run[1]]  # "for 10 minutes between 6 and 8"
        best = tuple(fit for fit in best if fit.slot in said)
    if cues.run:
        derived = _run(said, slots, *cues.run)
    else:
        derived = dict(_in_order(said, slots, rising))
        if said.get("start", 0) > said.get("end", DAY) and slots["start"]["kind"] == "time":
            said["start"], said["end"] = said["end"], said["start"]  # the night was given, and the slots are the day's
    return Amounts(
        {key: _written(slots[key], value) for key, value in said.items()},
        {key: _written(slots[key], value) for key, value in derived.items()},
        [quantity for at, quantity in found.items() if at not in {fit.position for fit in best}],
    )


def _assignments(options: Sequence[Sequence[_Fit]], taken: tuple[_Fit, ...] = ()) -> Iterator[tuple[_Fit, ...]]:
    if not options:
        yield taken
        return
    free = [fit for fit in options[0] if all(fit.slot != other.slot for other in taken)]
    for fit in sorted(free, key=lambda fit: -fit.score)[:3]:
        yield from _assignments(options[1:], (*taken, fit))
    yield from _assignments(options[1:], taken)


def _score(fits: Sequence[_Fit], order: Sequence[str], rising: Sequence[tuple[str, str]]) -> float:
    values = {fit.slot: fit.value for fit in fits}
    clashes = sum(values[low] > values[high] for low, high in rising if low in values and high in values)
    return sum(fit.score for fit in fits) - 4.5 * clashes


def _fits(terms: Sequence[Term], at: int, said: Quantity, slots: Mapping[str, SlotInfo], cues: Cues) -> Iterator[_Fit]:
    if cues.run and said.kind == "duration" and 0 < said.value < DAY:
        yield _Fit(at, _LENGTH, said.value, 5)
    elif cues.run and _is_another_start(terms, at):
        return
    taken_for = _range_partner(terms, at) if said.kind == "number" else None
    for key, slot in slots.items():
        if (value := _value(terms, at, said, taken_for, slot)) is None:
            continue
        score = 5 + _nearness(terms, at, cues.slots.get(key, ())) + 0.6 * (key == cues.usual)
        if slot["kind"] == "time":
            score -= _apart(value, _example(slot)) / (8 * HOUR) * (not cues.run) + 0.3 * (key != "start") * bool(
                cues.run
            )
            score -= 2 * (
                key == "weekend" and "weekend" not in {meaning for term in terms for meaning in term.meanings}
            )
            may_be_degrees = said.kind == "number" and said.value > 12 and not taken_for and not _ends_hours(terms, at)
            score -= 3 * (may_be_degrees and terms[at - 1].text in ("to", "at"))
        elif slot["kind"] == "number":
            score -= 1.5 * (
                said.kind == "number" and bool(cues.usual) and slot["unit"] != slots[cues.usual or key]["unit"]
            )
            score -= 3 * (not _in_range(value, slot)) + 4.5 * (slot["unit"] == "°" and value <= 45)
        yield _Fit(
            at, key, value, score - 0.01 * list(slots).index(key) - 1.5 * (slot["kind"] == "duration" != said.kind)
        )


def _ends_hours(terms: Sequence[Term], at: int) -> bool:
    """Return whether a number ends a range that starts too low for a room's temperature, as in "7 to 22"."""
    start = terms[at - 2].quantity if at > 1 and terms[at - 1].text == "to" else None
    return start is not None and start.kind == "number" and start.value <= 12


def _is_another_start(terms: Sequence[Term], at: int) -> bool:
    """Return whether a time is a second start, as in "at 6am and again at 8pm".

    If it were taken for the end, the goal would water all day.
    """
    earlier = [position for position in range(at) if terms[position].meanings & {"#time", "#number"}]
    if not earlier or terms[at].meanings.isdisjoint({"#time", "#number"}) or terms[at - 1].text == "for":
        return False
    between = terms[earlier[-1] + 1 : at]
    is_range = any(term.text == "between" for term in terms[: earlier[-1]])
    return not (is_range or any(term.meanings & {"until", "off", "close", "from", "finished"} for term in between))


def _range_partner(terms: Sequence[Term], at: int) -> Quantity | None:
    """Return the end of a range that has the unit, as in "3 to 5 kW" and "from 6am to 9"."""
    for step in 1, -1:
        if 0 <= at + 2 * step < len(terms) and terms[at + step].text in ("to", "and", "until", "till", "til"):
            other = terms[at + 2 * step].quantity
            is_range = terms[at + step].text != "and" or terms[max(at - 2 + step, 0)].text == "between"
            if other and other.kind != "number" and is_range:
                return other
    return None


def _value(terms: Sequence[Term], at: int, said: Quantity, partner: Quantity | None, slot: SlotInfo) -> float | None:
    """What the quantity would be in that slot, if it can go there."""
    before = terms[at - 1] if at else Term("", "")
    if said.kind == "number" and any(
        term.devices or term.text in _COUNTED for term in terms[at + 1 : at + 2] if term.said.endswith("s")
    ):
        return None  # "3 lamps", "two weeks"
    if slot["kind"] == "number":
        wanted = _KINDS[slot["unit"]]
        if said.kind != "number":
            return said.value if said.kind == wanted else None
        if partner:
            return said.value if partner.kind == wanted else None
        return said.value if _in_range(said.value, slot) or before.text == "to" else None
    if slot["kind"] == "duration":
        is_minutes = said.kind == "number" and before.text in ("after", "for") and not partner
        return said.value if said.kind == "duration" else said.value * 60 if is_minutes else None
    if slot["kind"] != "time":
        return None
    if said.kind == "time":
        return _half_of_day(terms, at, said.value, slot) if said.either_half else said.value
    if before.text in ("to", "and") and said.is_mild and not (at > 1 and terms[at - 2].quantity):
        return None  # "to 22 at night and 18 by day" has temperatures, and "between 7 and 22" times
    is_led = before.text in _BEFORE_A_TIME or before.meanings & {
        "from",
        "until",
        "before",
        "after",
        "weekend",
        "weekday",
    }
    is_range = at + 2 < len(terms) and "until" in terms[at + 1].meanings and terms[at + 2].quantity
    if (
        said.kind == "number"
        and said.value in range(25)
        and (partner.kind == "time" if partner else is_led or is_range)
    ):
        return _half_of_day(terms, at, said.value * HOUR, slot) if 0 < said.value <= 12 else said.value * HOUR % DAY
    return None


def _half_of_day(terms: Sequence[Term], at: int, value: float, slot: SlotInfo) -> float:
    """Morning or evening: as the words after it say, else as a short run's other end, else as the cookbook has it."""
    early = value % NOON
    late = value % NOON + NOON
    is_run = slot["label"] in ("From", "Until") and _example(slot) < 6.5 * HOUR
    after = itertools.takewhile(lambda term: not (is_run and term.text == "and"), terms[at + 1 : at + 4])
    for term in [*after, *(terms if is_run else ())]:
        if term.meanings & {"morning", "evening"} or term.text == "afternoon" or (is_run and "night" in term.meanings):
            return early if "morning" in term.meanings or ("night" in term.meanings and early < 5 * HOUR) else late
        if term.quantity and not is_run:
            break
    sure = [
        quantity.value
        for term in terms
        if (quantity := term.quantity) and quantity.kind == "time" and not quantity.either_half
    ]
    if is_run and sure:
        way = 1 if slot["label"] == "Until" else -1
        return min(early, late, key=lambda time: way * (time - sure[0]) % DAY)
    usual = _example(slot) + 2 * HOUR * (_example(slot) < NOON)
    return min(early, late, key=lambda time: _apart(time, usual))


def _nearness(terms: Sequence[Term], at: int, wanted: Sequence[str]) -> float:
    """How close the nearest of a slot's words stands, within the number's own clause."""
    is_alone = sum(term.meanings == terms[at].meanings for term in terms) == 1
    best = float(is_alone and any(term.meanings.intersection(wanted) - _LEADING for term in terms[:at]))
    for step in -1, 1:
        for distance in range(1, 7):
            there = at + step * distance
            if not 0 <= there < len(terms) or terms[there].text in _BREAKS:
                break
            if terms[there].quantity:
                if (
                    terms[there].meanings & terms[at].meanings
                    or "#number" in terms[at].meanings | terms[there].meanings
                ):
                    break
            elif meant := terms[there].meanings.intersection(wanted):
                if meant - _LEADING:
                    best = max(best, 3.5 - 0.2 * distance)
                elif step < 0:
                    best = max(best, 2.5 - 0.4 * distance)
    return best


def _run(said: dict[str, float], slots: Mapping[str, SlotInfo], start: str, end: str) -> dict[str, float]:
    """Puts the end that a length gives in `said`. Returns the one that only the cookbook's length gives."""
    length = said.pop(_LENGTH, None)
    usual = _example(slots[end]) - _example(slots[start])
    if start in said and end in said:
        return {}
    if end in said:
        other = {start: said[end] - (length or usual)}
    else:
        other = {end: said.get(start, _example(slots[start])) + (length or usual)}
    said |= other if length else {}
    return {} if length else other


def _in_order(
    said: Mapping[str, float], slots: Mapping[str, SlotInfo], rising: Sequence[tuple[str, str]]
) -> Iterator[tuple[str, float]]:
    """Yield new values for bounds that would cross.

    With "at least 500 lux" the upper bound cannot stay at 450, so it keeps the cookbook's distance.
    """
    for low, high in rising:
        gap = _example(slots[high]) - _example(slots[low])
        if low in said and high not in said and said[low] >= _example(slots[high]):
            yield high, min(said[low] + gap, slots[high]["maximum"] or said[low] + gap)
        elif high in said and low not in said and said[high] <= _example(slots[low]):
            yield low, max(said[high] - gap, said[high] / 2, slots[low]["minimum"] or 0)


def _in_range(value: float, slot: SlotInfo) -> bool:
    return (slot["minimum"] or 0) <= value <= (slot["maximum"] or value)


def _apart(one: float, other: float) -> float:
    return min((one - other) % DAY, (other - one) % DAY)


def _example(slot: SlotInfo) -> float:
    if slot["kind"] == "number":
        return float(slot["example"])
    return (parse_time_of_day if slot["kind"] == "time" else parse_duration)(str(slot["example"]))


def _written(slot: SlotInfo, value: float) -> str | float:
    if slot["kind"] == "time":
        return "{:02}:{:02}".format(*divmod(int(value % DAY) // 60, 60))
    return duration(value) if slot["kind"] == "duration" else int(value) if value == int(value) else value
