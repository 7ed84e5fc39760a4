"""`for_each = { reading = "battery" }`: one table that stands for a goal for each device with that reading."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from engine_sdk import AVAILABLE
from hub.errors import Refusal
from hub.goals.files import EachDevice, ParsedGoal, as_written, parse_goal
from hub.words import fold
from hub.world.layout import OWN_TARGET, Layout
from hub.world.lookup import find_reading, readings_of


@dataclass(frozen=True)
class DeviceTable:
    """A `for_each` table as the owner activated it, with the devices that it covers."""

    source: dict[str, Any]
    file: str
    valid_until: float | None
    covered: tuple[str, ...]
    """The ids of the devices that have had their goal. One whose goal the owner retires does not get it again."""

    def parsed(self, name: str) -> ParsedGoal:
        return parse_goal(name, as_written(self.source), self.file)


@dataclass
class DeviceExpansion:
    parsed_goals: dict[str, list[ParsedGoal]] = field(default_factory=dict)
    """By device id."""
    unfit: dict[str, Refusal] = field(default_factory=dict)
    """By device id, why the table's conditions do not work for a device that has the reading."""


def expand(
    table: ParsedGoal, devices: Iterable[str], layout: Layout, check: Callable[[ParsedGoal], object]
) -> DeviceExpansion:
    """Make the goals of a `for_each` table for these devices.

    `check` refuses a draft that cannot be bound, as when a battery is only "low" and is compared with a number.
    """
    assert table.text.each_device is not None
    expansion = DeviceExpansion()
    for device in devices:
        fitting = []
        refusals = []
        for subject in _subjects(device, table.text.each_device.reading, layout):
            try:
                check(parsed := for_subject(table, subject))
                fitting.append(parsed)
            except Refusal as refusal:
                refusals.append(refusal)
        if len(fitting) == 1:
            expansion.parsed_goals[device] = [replace(fitting[0], id=fold(f"{table.table} {layout.names.of(device)}"))]
        elif fitting:
            expansion.parsed_goals[device] = fitting
        elif refusals:
            expansion.unfit[device] = refusals[0]
    return expansion


def for_subject(table: ParsedGoal, subject: str) -> ParsedGoal:
    """Make the table's goal for one device, or one part of it, which `subject` names."""
    assert table.text.each_device is not None
    each_device = EachDevice(reading=table.text.each_device.reading, device=subject)
    text = table.text.model_copy(update={"each_device": each_device})
    return replace(table, id=fold(f"{table.table} {subject}"), text=text)


def _subjects(device: str, reading: str, layout: Layout) -> list[str]:
    """Return the device's name, or its parts' where that alone is ambiguous. A secret is never among them."""
    parts = layout.part_names(device)
    if reading == AVAILABLE and all(part.entity_type == "context" for part in parts.values()):
        return []  # the time and the sun are no devices that could go missing
    having = [
        name for name, part in parts.items() if part.target_id != OWN_TARGET and reading in readings_of(layout, part)
    ]
    if not having and reading not in parts:
        return []
    name = layout.names.of(device)
    main = [part for part in having if not parts[part].diagnostic]
    if (len(main) < 2 or reading == AVAILABLE) and _resolves(layout, [name, reading]):
        return [name]
    return [f"{name}.{part}" for part in main or having if _resolves(layout, [name, part, reading])]


def _resolves(layout: Layout, path: list[str]) -> bool:
    try:
        find_reading(layout, path)
    except Refusal:
        return False
    return True
