"""What outlasts a restore. A backup says what the owner wanted then, and nothing of how the house is now.

`note_present` saves the present store's goals and devices before it is set aside, and `carry_over` works them into
the restored store at its first start.
"""

import contextlib
import json
import math
import os
import sqlite3
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from hub.clock.timeline import Anchor, ClockGap, Timeline
from hub.commands.machine import OPEN
from hub.commands.stored import ATTEMPT, DEVICE, DeviceRecord, StoredAttempt, StoredDevice, device_from
from hub.heart import alerts
from hub.heart.alert_state import Alert
from hub.heart.guard import GuardState
from hub.heart.record import Activation, GoalRecord
from hub.heart.stored import GOAL, RECORD, RecordToStore, StoredGoalRecord, record_from
from hub.places import state_dir
from hub.store.database import VERSION
from hub.store.migrations import read_records
from hub.store.store import HUB_RECORDS, Store

_NAME = "before-restore.json"


class _Present(BaseModel, defer_build=True):
    anchor: Anchor | None = None
    generation: int = 0
    goals: dict[str, Activation] = {}
    records: dict[str, StoredGoalRecord] = {}
    devices: dict[str, StoredDevice] = {}
    attempts: dict[str, StoredAttempt] = {}
    alerts: dict[str, Alert] = {}


def note_present(directory: Path) -> None:
    """A note that is still there is from before an earlier restore, after which the hub has not run. It stays."""
    note = state_dir(directory) / _NAME
    if note.exists():
        return
    try:
        present = _read_present(state_dir(directory) / "engine.db")
    except (sqlite3.Error, ValueError, LookupError, TypeError, AttributeError):  # there is none, or it is damaged
        present = _Present()
    draft = note.with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        file.write(present.model_dump_json())
        file.flush()
        os.fsync(file.fileno())
    draft.rename(note)


async def carry_over(directory: Path, store: Store, clock: Timeline) -> None:
    note = state_dir(directory) / _NAME
    if not note.exists():
        return
    present = _Present.model_validate_json(note.read_bytes())
    # The two stores may count their instants from different starts.
    shift = ClockGap(math.inf, Timeline(clock.machine, present.anchor, True, "UTC").now() - clock.now())
    await _carry_goals(present, store, shift)
    await _carry_devices(present, store, shift)
    await _carry_alerts(present, store, shift)
    store.put(HUB_RECORDS, "generation", max(present.generation, await store.get(HUB_RECORDS, "generation", int) or 0))
    await store.save()
    note.unlink()


def _read_present(path: Path) -> _Present:
    how = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
    with contextlib.closing(sqlite3.connect(f"{path.absolute().as_uri()}?{how}", uri=True)) as database:
        [(version,)] = database.execute("PRAGMA user_version")
        if version > VERSION:
            return _Present()
        records = read_records(database, version)
    kinds = {"goals": GOAL, "records": RECORD, "devices": DEVICE, "attempts": ATTEMPT, "alerts": alerts.KIND}
    found: dict[str, Any] = {name: records[kind] for name, kind in kinds.items()} | records[HUB_RECORDS]
    return _Present.model_validate_json(json.dumps(found))


async def _carry_goals(present: _Present, store: Store, shift: ClockGap) -> None:
    restored = await store.load(GOAL, Activation)
    records = await store.load(RECORD, StoredGoalRecord)
    current = {id: record_from(id, stored).aged(shift) for id, stored in present.records.items() if id in present.goals}
    for id in restored.keys() | current.keys():
        now = current.get(id)
        if now and now.guard.latched:  # it stays just as it is, whatever the backup has under its name
            store.put(GOAL, id, present.goals[id])
            record = now
        elif id not in restored:
            continue
        elif now and present.goals[id].goal == restored[id].goal:
            record = now
        else:
            record = _outdated(record_from(id, records[id]), released=now is not None)
            if now and present.goals[id].goal.when == restored[id].goal.when:
                # Were the guard to rise again, a door that has turned back would get a second command.
                guard = GuardState(now.guard.on, now.guard.since, now.guard.fell_at)
                record = replace(record, guard=guard, reset_at=now.reset_at)
        store.put(RECORD, id, RecordToStore(record))


def _outdated(record: GoalRecord, *, released: bool) -> GoalRecord:
    """A yes of the owner's may have been used since, and a latch released."""
    rejections = {id: approval for id, approval in record.approvals.items() if approval.answer == "rejected"}
    guard = GuardState() if released and record.guard.latched else record.guard
    return replace(record, guard=guard, approvals=rejections, claims=record.claims if guard.latched else ())


async def _carry_alerts(present: _Present, store: Store, shift: ClockGap) -> None:
    """What stands now goes on standing, and what has been acknowledged since the backup does not return."""
    if present.anchor is None:  # there was no hub here, so the backup knows best
        return
    await store.save()
    goals = await store.load(GOAL, Activation)
    for id in await store.load(alerts.KIND, Alert):
        store.put(alerts.KIND, id, None)
    for id, alert in present.alerts.items():
        holds = alert.holds and id in goals and bool(goals[id].goal.alert)
        store.put(alerts.KIND, id, alerts.aged(replace(alert, holds=holds), shift))


async def _carry_devices(present: _Present, store: Store, shift: ClockGap) -> None:
    for id in await store.load(ATTEMPT, StoredAttempt):
        store.put(ATTEMPT, id, None)
    for id, attempt in present.attempts.items():
        store.put(ATTEMPT, id, attempt)
    for entity_id, stored in (await store.load(DEVICE, StoredDevice) | present.devices).items():
        device = device_from(stored)
        if entity_id in present.devices:
            device.age(shift)
        else:
            device.moved_by_hand_at = None
            device.commands = [
                command for command in device.commands if command.phase not in OPEN or not command.traits.idempotent
            ]
        device.state = {}  # so that whatever has changed is put down to nobody
        if device.run and not device.run.ending:
            device.run = device.run._replace(ending="a backup was restored")
        store.put(DEVICE, entity_id, DeviceRecord(device))
