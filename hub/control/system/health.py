"""How the hub itself fares, and a report of it that can be shown to a stranger."""

import asyncio
import importlib.metadata
import platform
import resource
import shutil
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from hub.control.connections import plugins
from hub.control.goals import approvals
from hub.control.hub import Hub, Json
from hub.control.panels import panel
from hub.control.results.system import HealthInfo
from hub.control.system import state
from hub.heart.status import Status

_STARTED_AT = time.monotonic()
_HIDDEN = "(hidden)"
_RECENT_ENTRIES = 300


async def health(hub: Hub) -> HealthInfo:
    """Versions, sizes and counts, and what is wrong with the hub itself."""
    statuses = Counter(kept.status.status for kept in hub.heart.goals.values())
    return {
        "version": importlib.metadata.version("engine-hub"),
        "problems": list(state.problems(hub)),
        "mode": hub.modes.mode.name,
        "uptime_seconds": round(time.monotonic() - _STARTED_AT),
        "cpu_seconds": round(time.process_time(), 2),
        "memory_bytes": int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize(),
        "store_bytes": sum(file.stat().st_size for file in hub.store.path.parent.glob(f"{hub.store.path.name}*")),
        "free_bytes": shutil.disk_usage(hub.store.path.parent).free,
        "goals": {status.value: statuses[status] for status in Status},
        "devices": len(panel.find(hub)),
        "entities": len(hub.layout.entities),
        "approvals": len((await approvals.approvals(hub))["approvals"]),
        "tasks": len(asyncio.all_tasks()),
        "steps": hub.heart.steps,
        "commits": hub.store.commits,
        "journal_entries": hub.journal.last_sequence,
    }


async def diagnostics(hub: Hub) -> Json:
    """Collect facts for a bug report.

    It has the names of goals and devices, and no setting's text, reading or place.
    """
    entries = await hub.journal.read(_RECENT_ENTRIES)
    return {
        "made_at": hub.moment(hub.clock.wall()),
        "machine": {"python": platform.python_version(), "system": platform.platform()},
        "health": await health(hub),
        "timezone": hub.settings.home.timezone,
        "settings": _shape(hub.settings.plugins),
        **await plugins.plugins(hub),
        "goals": (await state.status(hub, in_words=False))["goals"],
        "entities": Counter(f"{entity.target_id} {entity.entity_type}" for entity in hub.layout.entities.values()),
        "journal": [
            {"at": hub.moment(entry.at), "kind": entry.kind, "goal": entry.goal, "text": entry.body.get("text")}
            for entry in entries
        ],
    }


def _shape(value: object) -> object:
    """Any text in a plugin's table could be a secret, and any fraction a place."""
    if isinstance(value, Mapping):
        return {key: _shape(member) for key, member in value.items()}
    return value if isinstance(value, bool) else _HIDDEN
