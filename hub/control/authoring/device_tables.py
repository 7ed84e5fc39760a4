"""The goal tables with `for_each = { reading = ... }`, kept so that they can cover devices that arrive later."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from hub.control.hub import Hub
from hub.control.services.declarations import Revision
from hub.errors import Cause, Refusal
from hub.goals.compiler import compile_goal, movable_ids
from hub.goals.each_device import DeviceExpansion, DeviceTable, expand
from hub.goals.files import MAX_GOALS, ParsedGoal
from hub.words import fold, listing

KIND = "device_table"
MAX_TABLES = 100
DEVICES_PER_TURN = 20  # then the goals that are being kept get their turn


@dataclass
class Expanded:
    """The files' drafts, with each such table replaced by its goals."""

    parsed_goals: list[ParsedGoal] = field(default_factory=list)
    tables: dict[str, tuple[ParsedGoal, tuple[str, ...]]] = field(default_factory=dict)
    """By name, each table with the devices that it covers now."""
    warnings: list[str] = field(default_factory=list)

    async def add(self, hub: Hub, parsed: ParsedGoal, revision: Revision) -> None:
        each_device = parsed.text.each_device
        if each_device is None or each_device.device:
            self.parsed_goals.append(parsed)
            return
        if len(self.tables) >= MAX_TABLES or len(self.parsed_goals) > MAX_GOALS:
            cause = f"a hub keeps at most {MAX_GOALS} goals, from at most {MAX_TABLES} tables for each device"
            raise Refusal(Cause.CONFLICT, parsed.fault("for_each", cause))
        found = await _expand_for_all(hub, parsed, revision)
        if found.unfit and not found.parsed_goals:
            raise next(iter(found.unfit.values()))
        if found.unfit:
            names = listing([hub.layout.names.of(id) for id in found.unfit], 10)
            first = next(iter(found.unfit.values()))
            self.warnings.append(f"{parsed.id} leaves out {names}: {first.details[0].rpartition(': ')[2]}")
        elif not found.parsed_goals:
            self.warnings.append(f"{parsed.id} makes no goal yet, as no device has a reading {each_device.reading!r}")
        self.parsed_goals += (
            _under_its_active_id(hub, parsed) for parsed_goals in found.parsed_goals.values() for parsed in parsed_goals
        )
        self.tables[parsed.id] = parsed, tuple(found.parsed_goals)

    def refuse_namesakes(self) -> None:
        first: dict[str, ParsedGoal] = {}
        for parsed in self.parsed_goals:
            if (other := first.setdefault(parsed.id, parsed)) is not parsed:
                cause = f"there is already a goal {parsed.id}, in {other.file.name}"
                raise Refusal(Cause.INVALID_FILE, parsed.fault(None, cause))
        if len(first) > MAX_GOALS:
            raise Refusal(Cause.CONFLICT, f"a hub keeps at most {MAX_GOALS} goals")


def expand_for(hub: Hub, table: ParsedGoal, devices: Sequence[str]) -> DeviceExpansion:
    return expand(table, devices, hub.layout, lambda parsed: compile_goal(parsed, 1, hub.layout, hub.registry))


async def _expand_for_all(hub: Hub, table: ParsedGoal, revision: Revision) -> DeviceExpansion:
    devices = list(hub.layout.devices)
    whole = DeviceExpansion()
    for start in range(0, len(devices), DEVICES_PER_TURN):
        with hub.declarations.supposing(revision.declared_names):
            found = expand_for(hub, table, devices[start : start + DEVICES_PER_TURN])
        whole.parsed_goals |= found.parsed_goals
        whole.unfit |= found.unfit
        await asyncio.sleep(0)
    return whole


def moves_nothing(hub: Hub, parsed: ParsedGoal) -> bool:
    return not movable_ids(compile_goal(parsed, 1, hub.layout, hub.registry))


def absent(hub: Hub, expanded: Expanded, files: Collection[str] | None) -> list[str]:
    """The active tables that are no longer in the files that were read."""
    missing = (name for name in hub.device_tables if name not in expanded.tables)
    return [name for name in missing if files is None or hub.device_tables[name].file in files]


def keep(hub: Hub, name: str, table: DeviceTable | None) -> None:
    """Store a device table under its name, or remove it if `table` is None."""
    if table == hub.device_tables.get(name):
        return
    hub.store.put(KIND, name, table)
    if table is None:
        del hub.device_tables[name]
    else:
        hub.device_tables[name] = table


def _under_its_active_id(hub: Hub, parsed: ParsedGoal) -> ParsedGoal:
    """A device that was renamed keeps the goal that it got under its former name."""
    assert parsed.text.each_device is not None and parsed.text.each_device.device is not None
    device, dot, part = parsed.text.each_device.device.partition(".")
    if parsed.id in hub.heart.goals:
        return parsed
    for former in hub.layout.names.former(hub.layout.names.find(device) or ""):
        for id in (fold(f"{parsed.table} {former}"), fold(f"{parsed.table} {former} {part}")):
            if (goal := hub.heart.goals.get(id)) and isinstance(goal.activation.source.get("for_each"), dict):
                each_device = parsed.text.each_device.model_copy(update={"device": f"{former}{dot}{part}"})
                return replace(parsed, id=id, text=parsed.text.model_copy(update={"each_device": each_device}))
    return parsed
