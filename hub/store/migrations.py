"""Brings the records of an earlier format up to date. It works on plain JSON, and knows no class of today's hub."""

import json
import math
import re
import sqlite3
from collections import defaultdict
from importlib import resources
from typing import Any

Json = dict[str, Any]
Records = defaultdict[str, dict[str, Any]]
"""By kind and key."""
_STOPS: dict[str, Json] = {"home.switch": {"on": False}, "home.fan": {"on": False}, "home.valve": {"open": False}}


def read_records(database: sqlite3.Connection, version: int) -> Records:
    """The records of a store of that format, in today's shapes."""
    records: Records = defaultdict(dict)
    for kind, key, body in database.execute("SELECT kind, key, body FROM records"):
        records[kind][key] = json.loads(body)
    if version < 2:
        _to_format_2(records)
    return records


def rewrite_records(database: sqlite3.Connection, version: int) -> None:
    """Convert all records to the present format, within the caller's transaction."""
    records = read_records(database, version)
    database.execute("DELETE FROM records")
    rows = ((kind, key, json.dumps(body)) for kind, bodies in records.items() for key, body in bodies.items())
    database.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)


def _to_format_2(records: Records) -> None:
    known = json.loads((resources.files("hub.store") / "schema" / "1-contracts.json").read_text())
    for activation in (
        *records["goal"].values(),
        *(routine["offer"]["activation"] for routine in records["routine"].values()),
    ):
        _pin_mandate(activation["mandate"], known)
    if (mode := records["hub"].get("mode")) and (before := mode.pop("resumes_to")):
        mode |= {"name": before, "pause": {"until": None, "by_plugin": True}}

    # A hold was kept by each goal and strategy. It is now one instant for each device.
    moved_at: dict[str, float] = {}
    for holder in (*records["record"].values(), *records["enrolled"].values()):
        for entity_id, since in holder["holds"].items():
            moved_at[entity_id] = max(since, moved_at.get(entity_id, since))
    after_all_holds = math.nextafter(max(moved_at.values(), default=0), math.inf)
    for id, enrolled in records["enrolled"].items():
        del enrolled["holds"]
        enrolled["enrollment"]["fingerprints"].pop("manifest", None)
        _move_budget(enrolled, f"enrollment_{id}", records)
    for id, record in records["record"].items():
        _move_budget(record, id, records)
        record["holds_from"] = min(record.pop("holds").values(), default=after_all_holds)
        record |= record.pop("run")
        record["timers"] = {text: [timer["was"], timer["since"]] for text, timer in record["timers"].items()}
        for claim in record["claims"]:
            del claim["goal_id"]

    keepsakes = records.pop("keepsake", {})
    for entity_id, track in records.pop("track", {}).items():
        efforts = sorted(track.pop("efforts").values(), key=lambda effort: effort["attempt"]["prepared_at"])
        sent = track.pop("sent")
        commands = [_command(effort, sent, keepsakes.get(effort["attempt"]["id"])) for effort in efforts]
        records["device"][entity_id] = track | track["duty"] | {"commands": commands}
        records["device"][entity_id]["moved_by_hand_at"] = moved_at.get(entity_id)
        records["device"][entity_id]["run"] = _run(entity_id, records)
        del records["device"][entity_id]["duty"]
    for id, keepsake in keepsakes.items():
        records["attempt"][id] = {key: value for key, value in keepsake.items() if key != "deadline"}


def _pin_mandate(mandate: Json, known: Json) -> None:
    """Convert an old mandate, whose names were patterns that matched themselves and whose contracts were hashes."""
    for key in "plugins", "targets", "entities", "families":
        mandate[key] = [re.sub(r"\[([*?[])\]", r"\1", pattern) for pattern in mandate[key]]
    unknown = {"version": "", "risk": "high", "parameters": None}
    mandate["contracts"] = {
        family: known.get(fingerprint) or unknown | {"fingerprint": fingerprint}
        for family, fingerprint in mandate["contracts"].items()
    }


def _move_budget(holder: Json, name: str, records: Records) -> None:
    actions = holder.pop("actions")
    (day_began_at, brain_calls) = holder.pop("brain_calls")
    if actions or brain_calls:
        earlier = records["budget"].get(name, {"actions": [], "day_began_at": day_began_at, "brain_calls": brain_calls})
        records["budget"][name] = earlier | {"actions": sorted({*earlier["actions"], *actions})}


def _run(entity_id: str, records: Records) -> Json | None:
    """Format 1 kept no runs. One is what a goal last started and still wants, as a means or until its guard ends."""
    device = records["device"][entity_id]
    last = device["commands"][-1] if device["commands"] else None
    if not (last and device["running"] and last["family"] in _STOPS):
        return None
    goal_id = last["actor"].partition(":")[2]
    if goal_id not in records["goal"] or (device["moved_by_hand_at"] or 0) > last["sent_at"]:
        return None
    source = records["goal"][goal_id]["source"]
    record = records["record"][goal_id]
    wanted = any(
        claim["entity_id"] == entity_id and claim["needed"] and not claim["rests"] for claim in record["claims"]
    )
    ends = record["regulating"] or ("maintain" in source and "using" in source) or "otherwise" in source
    run = {"actor": last["actor"], "on_release": _STOPS[last["family"]], "presumed": True}
    return run if wanted and ends and record["on"] else None


def _command(effort: Json, sent: list[Json], keepsake: Json | None) -> Json:
    attempt = effort["attempt"]
    goal_id = effort["attempt"]["goal_id"]
    report = next(
        (command for command in sent if command["at"] == attempt["prepared_at"]), {"before": {}, "answered": False}
    )
    if attempt["state"] in ("prepared", "receipt_recorded", "recovery_required"):
        phase = "running" if keepsake and keepsake["receipt"]["external_handle"] else "sent"
    elif attempt["state"] == "aborted_before_io":
        phase = "not_sent"
    else:
        phase = {True: "done", False: "failed", None: "unconfirmed"}[effort["achieved"]]
    kind = {"enrollment": "strategy", "routine": "routine"}.get(
        goal_id.partition("_")[0] if "_" in goal_id else "", "goal"
    )
    gate = attempt["capability_family"] == "home.gate"
    flags = {"idempotent": attempt["idempotent"], "task": effort["is_task"], "answers": True, "dangerous": gate}
    final = (phase == "unconfirmed" and not attempt["idempotent"]) or (gate and phase in ("unconfirmed", "failed"))
    return {
        "id": attempt["id"],
        "actor": "person:owner" if goal_id == "(owner)" else f"{kind}:{goal_id}",
        "family": attempt["capability_family"],
        "domain": attempt["conflict_domain"],
        "parameters": effort["wish"],
        "before": report["before"],
        "sent_at": attempt["prepared_at"],
        "deadline": keepsake["deadline"] if keepsake else attempt["prepared_at"],
        "flags": [name for name, is_set in flags.items() if is_set],
        "phase": phase,
        "tries": effort["tries"],
        "failures": effort["duds"],
        "retry_at": None if final else effort["next_at"],
        "answered_at": attempt["prepared_at"] if report["answered"] else None,
        "detail": effort["error"] or "",
        "told": effort["told"],
    }
