"""What a person's deed in a home is an example of, and the routines that such habits become."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from engine_sdk import (
    BehaviorBatchV1,
    BehaviorSignalV1,
    CompiledGoal,
    ContractError,
    Deed,
    RoutineCandidateV1,
    RoutineSpecV1,
    RoutineTemplateSpecV1,
)

ILLUMINANCE, BRIGHTNESS, TEMPERATURE, SETPOINT = (
    f"engine.home.preference.{name}" for name in ("illuminance", "brightness", "temperature", "setpoint")
)
DAILY_OFF = "home.daily-off/v1"
ON_WHEN_DARK = "home.on-when-dark/v1"
OFF_WHEN_EMPTY = "home.off-when-empty/v1"
DAY_BEGINS = timedelta(hours=4)  # so that half past midnight is late, and not early
DARK = 100
LEAST_EMPTY = 150


class Habits:
    """A `Witness` and a `RoutineCompiler`."""

    id = "home.habits"
    plugin_id = "engine.home"
    supported_templates: tuple[str, ...] = (DAILY_OFF, ON_WHEN_DARK, OFF_WHEN_EMPTY)

    async def read(self, after_cursor: str | None, limit: int) -> BehaviorBatchV1:
        """Return no signals. This plugin owns no device, and learns only from the deeds that it witnesses."""
        return BehaviorBatchV1()

    def witness(self, deed: Deed) -> Sequence[BehaviorSignalV1]:
        entity = deed.entity
        at = deed.at.timestamp()
        # Lamps of one room that are switched in the same minute are one example.
        blank = BehaviorSignalV1(f"{deed.zone} {at // 60:.0f}", self.plugin_id, entity.target_id, entity.id, "", at)
        if "home.light" in entity.families:
            blank = replace(blank, capability_family="home.light", zone=deed.zone)
            return [*_levels(deed, blank), *_switchings(deed, blank)]
        if "home.climate" in entity.families and "setpoint" in deed.values:
            old = deed.was.get("setpoint")
            new = deed.values["setpoint"]
            turned = replace(blank, capability_family="home.climate", old_value=old, new_value=new)
            return [replace(turned, preference_id=preference_id) for preference_id in (TEMPERATURE, SETPOINT)]
        return ()

    def compile(self, template: RoutineTemplateSpecV1, candidate: RoutineCandidateV1) -> RoutineSpecV1:
        zone = candidate.zone
        has = candidate.zone_readings
        lights, named = (f"{zone}.lights", f"the {zone} lights") if "lights" in has else (zone, zone)
        named = named.replace("_", " ")
        often = f"{candidate.examples} times on {candidate.days} days"
        off = RoutineSpecV1("", "", "", f"{lights}.off", CompiledGoal({"maintain": f"{lights}.off"}), "lights", "off")
        if template.id == DAILY_OFF:
            at = candidate.pattern + DAY_BEGINS.seconds
            days = "nights" if candidate.pattern >= 15 * 3600 else "days"
            often = f"{candidate.days} of {candidate.out_of_days} {days}"
            return replace(
                off,
                offer=f"switch {named} off at {_clock(at)}",
                evidence=f"You switched {named} off near {_clock(at)} on {often}.",
                guard=f'between(time.now, "{_clock(at)}", "{_clock(at + 1800)}")',
                shadow_guard=f'between(time.now, "{_clock(at - 900)}", "{_clock(at + 900)}")',
                daily=True,
            )
        if "occupancy" not in has:
            raise ContractError(f"nothing shows whether {zone} is occupied")
        if template.id == OFF_WHEN_EMPTY:
            minutes = f"{candidate.pattern / 60:g}"
            # The shadow opens early, or it would count only the times that they were slower than usual.
            earliest = max(candidate.pattern - template.pattern_tolerance, LEAST_EMPTY)
            return replace(
                off,
                offer=f"switch {named} off once the room has been empty for {minutes} minutes",
                evidence=f"You switched {named} off about {minutes} minutes after the room emptied, {often}.",
                guard=f'held(not {zone}.occupancy, "{minutes}m")',
                shadow_guard=f'held(not {zone}.occupancy, "{earliest:g}s")',
            )
        goal = {"maintain": f"60 <= {zone}.illuminance <= 120", "using": [lights]}
        return RoutineSpecV1(
            f"light {named} when someone is there and it is darker than {candidate.pattern:g} lx",
            f"You switched {named} on in the dark, {often}.",
            f"{zone}.occupancy and {zone}.illuminance < {candidate.pattern:g}",
            f"not {lights}.off and {zone}.illuminance >= {min(candidate.pattern, 60):g}",
            CompiledGoal(goal | ({"within": f"{zone}.power <= 20"} if "power" in has else {})),
            "lights",
            "on",
        )


def _levels(deed: Deed, blank: BehaviorSignalV1) -> Iterator[BehaviorSignalV1]:
    if "brightness" in deed.values and "on" not in deed.values:
        yield replace(blank, preference_id=BRIGHTNESS, new_value=deed.values["brightness"])
        lux = deed.area_id or "", "illuminance"
        then = deed.after.number(*lux)
        if then is not None and then != deed.before.number(*lux):  # a sensor that has not moved shows nothing
            yield replace(blank, preference_id=ILLUMINANCE, new_value=then)


def _switchings(deed: Deed, blank: BehaviorSignalV1) -> Iterator[BehaviorSignalV1]:
    occupancy = (deed.area_id or "", "occupancy")
    lux = deed.before.number(deed.area_id or "", "illuminance")
    present = deed.before.value(*occupancy) or deed.after.value(*occupancy)
    if deed.values.get("on") is False:
        # One id for each day: the day's last switching off takes the place of the earlier ones.
        shifted = deed.at.replace(tzinfo=None) - DAY_BEGINS
        seconds = shifted.hour * 3600 + shifted.minute * 60 + shifted.second
        yield replace(blank, id=f"{shifted.date()}", routine_template_id=DAILY_OFF, pattern=seconds)
        if deed.before.value(*occupancy) is False and deed.unchanged_for[occupancy] >= LEAST_EMPTY:
            yield replace(blank, routine_template_id=OFF_WHEN_EMPTY, pattern=deed.unchanged_for[occupancy])
    elif deed.values.get("on") and present and lux is not None and lux < DARK:
        yield replace(blank, routine_template_id=ON_WHEN_DARK, pattern=min(lux + 10, DARK))


def _clock(seconds: float) -> str:
    return f"{seconds // 3600 % 24:02.0f}:{seconds // 60 % 60:02.0f}"
