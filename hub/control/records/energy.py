"""What the house used and what that cost, by day and by device."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Literal

from hub.actors import OWNER, Actor
from hub.control.devices.devices import find_device
from hub.control.hub import Hub
from hub.control.records.metering import DailyUse, DailyUseFromCounter, DailyUseFromPower, MeteredUse, Prices
from hub.control.records.meters import KIND, Counts, Meter, has_meter, meters
from hub.control.records.traces import Stretch, downtime, stretch_of, walk
from hub.control.results.records import DeviceEnergy, EnergyReport, EnergyUse, MeterChoice
from hub.errors import Cause, Refusal
from hub.store.history import KEEP
from hub.words import DAY

MAX_METERS = 200
_MARGIN = 3600  # a counter's next value tells what was used until then


async def show(hub: Hub, since: str = "6d", until: str = "now") -> EnergyReport:
    """Whole days, from the one of `since`. With a meter for the whole house, the totals are that meter's."""
    start, end = stretch_of(hub, since, until)
    if end - start > KEEP + DAY:
        raise Refusal(Cause.INVALID_VALUE, f"the hub keeps {KEEP // DAY} days")
    first = hub.clock.local(start).date()
    last = hub.clock.local(max(start, end - 1)).date()
    days = [first + timedelta(days=count) for count in range((last - first).days + 1)]
    edges = [*(_midnight(hub, day) for day in days), min(_midnight(hub, last + timedelta(days=1)), hub.clock.wall())]
    chosen = await hub.store.load(KIND, dict[str, Counts])
    every = sorted(
        meters(hub, {id: choice["counts"] for id, choice in chosen.items()}), key=lambda meter: meter.counts != "house"
    )
    found = every[:MAX_METERS]
    daily_uses, gaps = await _tally(hub, [meter for meter in found if meter.counts != "nothing"], edges)
    by_day = {
        meter: [_sum(daily_uses[key].days[day] for key in meter.keys) for day in range(len(days))]
        for meter in found
        if any(key in daily_uses and daily_uses[key].has_readings for key in meter.keys)
    }
    of_house = [uses for meter, uses in by_day.items() if meter.counts == "house"]
    of_devices = [uses for meter, uses in by_day.items() if meter.counts == "device"]
    totals = [_sum(uses[day] for uses in of_house or of_devices) for day in range(len(days))]
    total = _sum(totals)
    metered = _sum(use for uses in of_devices for use in uses)
    rest = MeteredUse(total.kwh - metered.kwh, total.cost - metered.cost, max(total.unpriced - metered.unpriced, 0))
    listed = [_device(hub, meter, by_day.get(meter)) for meter in found]
    begins = await hub.history.begins() or end
    return {
        "since": hub.moment(edges[0]),
        "until": hub.moment(edges[-1]),
        "whole_house": bool(of_house),
        **_shown(total),
        "days": [
            {"date": day.isoformat(), **_shown(use if by_day and ends > begins else None)}
            for day, use, ends in zip(days, totals, edges[1:], strict=True)
        ],
        "devices": sorted(listed, key=lambda device: (-(device["kwh"] or 0), device["name"])),
        "rest": _shown(rest) if of_house and rest.kwh > 0 else None,
        "more_devices": len(every) - len(found),
        "gaps": downtime(hub, gaps),
    }


async def count_as(hub: Hub, device: str, counts: Counts | Literal["auto"], *, actor: Actor = OWNER) -> MeterChoice:
    """Whether a meter measures the whole `house`, a `device` within it, or `nothing` that is used."""
    id = find_device(hub, device)
    if not has_meter(hub, id):
        raise Refusal(Cause.INVALID_VALUE, f"{hub.layout.names.label(id)} reports no power and no energy")
    hub.store.put(KIND, id, None if counts == "auto" else {"counts": counts})
    hub.journal.did(actor, f"set what the meter of {hub.layout.names.label(id)} counts as to {counts}")
    await hub.store.save()
    return {"name": hub.layout.names.of(id), "counts": counts}


async def _tally(
    hub: Hub, counted: Sequence[Meter], edges: Sequence[float]
) -> tuple[dict[tuple[str, str], DailyUse], list[Stretch]]:
    prices = Prices()
    gaps = []
    daily_uses: dict[tuple[str, str], DailyUse] = {
        key: (DailyUseFromCounter if meter.is_counter else DailyUseFromPower)(edges, prices)
        for meter in counted
        for key in meter.keys
    }
    tariffs = [(id, "price") for id, entity in hub.layout.entities.items() if entity.entity_type == "tariff"]
    start, end = await _with_margins(hub, edges[0], edges[-1])
    async for key, point in walk(hub, {*daily_uses, *tariffs[:1]}, start, end):
        if key in daily_uses:
            daily_uses[key].take(point)
        elif key:
            prices.take(point.at, point.value if isinstance(point.value, int | float) else None)
        else:
            back_at = point.gap_until or end
            prices.gap(point.at, back_at)
            for daily_use in daily_uses.values():
                daily_use.interrupt(point.at)
            if back_at > edges[0] and point.at < edges[-1]:
                gaps.append((max(point.at, edges[0]), min(back_at, edges[-1])))
    for daily_use in daily_uses.values():
        daily_use.interrupt(end)
    return daily_uses, gaps


async def _with_margins(hub: Hub, start: float, end: float) -> Stretch:
    """Past any gap at either end, so that a day has the same share of it however it is asked for."""
    since = start - _MARGIN
    until = end + _MARGIN
    async for _, gap in hub.history.changes((), 0, hub.clock.wall()):
        if gap.gap_until and gap.at <= end + _MARGIN and gap.gap_until >= start - _MARGIN:
            since = min(since, gap.at - _MARGIN)
            until = max(until, gap.gap_until + _MARGIN)
    return since, min(until, hub.clock.wall())


def _midnight(hub: Hub, day: date) -> float:
    return datetime.combine(day, time(), hub.clock.zone).timestamp()


def _sum(uses: Iterable[MeteredUse]) -> MeteredUse:
    return sum(uses, MeteredUse())


def _device(hub: Hub, meter: Meter, by_day: Sequence[MeteredUse] | None) -> DeviceEnergy:
    return {
        "id": meter.device,
        "name": hub.layout.names.of(meter.device),
        "label": hub.layout.names.label(meter.device),
        "counts": meter.counts,
        "guessed": meter.is_guessed,
        "estimated": not meter.is_counter,
        **_shown(_sum(by_day) if by_day else None),
        "kwh_by_day": [round(use.kwh, 3) for use in by_day or ()],
    }


def _shown(use: MeteredUse | None) -> EnergyUse:
    """Format energy use, where None means that there were no readings.

    `cost` leaves out the `unpriced_kwh`, and is None if nothing had a price.
    """
    if use is None:
        return {"kwh": None, "cost": None, "unpriced_kwh": 0.0}
    cost = round(use.cost, 4) if use.kwh - use.unpriced > 1e-9 else None
    return {"kwh": round(use.kwh, 3), "cost": cost, "unpriced_kwh": round(use.unpriced, 3)}
