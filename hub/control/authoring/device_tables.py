"""The goal tables with `for_each = { reading = ... }`, kept so that they can cover devices that arrive later."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from hub.control.hub import Hub
from hub.errors import Cause, Refusal
from hub.goals.compiler import compile_goal, movable_ids
from hub.goals.each_device import DeviceTable, Expansion, expand
from hub.goals.files import MAX_GOALS, Draft
from hub.words import fold, listing

KIND = "device_table"
MAX_TABLES = 100


@dataclass
class Expanded:
    """The files' drafts, with each such table replaced by its goals."""

    drafts: list[Draft] = field(default_factory=list)
    tables: dict[str, tuple[Draft, tuple[str, ...]]] = field(default_factory=dict)
    """By name, each table with the devices that it covers now."""
    warnings: list[str] = field(default_factory=list)

    def add(self, hub: Hub, draft: Draft) -> None:
        each = draft.text.each_device
        if each is None or each.device:
            self.drafts.append(draft)
            return
        if len(self.tables) >= MAX_TABLES or len(self.drafts) > MAX_GOALS:
            cause = f"a hub keeps at most {MAX_GOALS} goals, from at most {MAX_TABLES} tables for each device"
            raise Refusal(Cause.CONFLICT, draft.fault("for_each", cause))
        found = expand_for(hub, draft, list(hub.layout.devices))
        if found.unfit and not found.drafts:
            raise next(iter(found.unfit.values()))
        if found.unfit:
            names, first = (
                listing([hub.layout.names.of(id) for id in found.unfit], 10),
                next(iter(found.unfit.values())),
            )
            self.warnings.append(f"{draft.id} leaves out {names}: {first.details[0].rpartition(': ')[2]}")
        elif not found.drafts:
            self.warnings.append(f"{draft.id} makes no goal yet, as no device has a reading {each.reading!r}")
        self.drafts += (_under_its_active_id(hub, it) for drafts in found.drafts.values() for it in drafts)
        self.tables[draft.id] = draft, tuple(found.drafts)

    def refuse_namesakes(self) -> None:
        first: dict[str, Draft] = {}
        for draft in self.drafts:
            if (other := first.setdefault(draft.id, draft)) is not draft:
                cause = f"there is already a goal {draft.id}, in {other.file.name}"
                raise Refusal(Cause.INVALID_FILE, draft.fault(None, cause))
        if len(first) > MAX_GOALS:
            raise Refusal(Cause.CONFLICT, f"a hub keeps at most {MAX_GOALS} goals")


def expand_for(hub: Hub, table: Draft, devices: Sequence[str]) -> Expansion:
    return expand(table, devices, hub.layout, lambda draft: compile_goal(draft, 1, hub.layout, hub.registry))


def moves_nothing(hub: Hub, draft: Draft) -> bool:
    return not movable_ids(compile_goal(draft, 1, hub.layout, hub.registry))


def absent(hub: Hub, expanded: Expanded, files: Collection[str] | None) -> list[str]:
    """The active tables that are no longer in the files that were read."""
    missing = (name for name in hub.device_tables if name not in expanded.tables)
    return [name for name in missing if files is None or hub.device_tables[name].file in files]


def keep(hub: Hub, name: str, table: DeviceTable | None) -> None:
    """None removes it."""
    if table == hub.device_tables.get(name):
        return
    hub.store.put(KIND, name, table)
    if table is None:
        del hub.device_tables[name]
    else:
        hub.device_tables[name] = table


def _under_its_active_id(hub: Hub, draft: Draft) -> Draft:
    """A device that was renamed keeps the goal that it got under its former name."""
    assert draft.text.each_device is not None and draft.text.each_device.device is not None
    device, dot, part = draft.text.each_device.device.partition(".")
    if draft.id in hub.heart.goals:
        return draft
    for former in hub.layout.names.former(hub.layout.names.find(device) or ""):
        for id in (fold(f"{draft.table} {former}"), fold(f"{draft.table} {former} {part}")):
            if (goal := hub.heart.goals.get(id)) and isinstance(goal.activation.source.get("for_each"), dict):
                each = draft.text.each_device.model_copy(update={"device": f"{former}{dot}{part}"})
                return replace(draft, id=id, text=draft.text.model_copy(update={"each_device": each}))
    return draft
