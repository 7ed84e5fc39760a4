"""For watchdogs and Prometheus."""

from collections.abc import Iterator, Mapping

from aiohttp import web

from hub.control.connections import plugins
from hub.control.hub import Json
from hub.control.system.health import health
from hub.web.guard import open_to, public
from hub.web.site import SITE

_NUMBERS = {
    "engine_devices": ("devices", "Devices that the hub knows."),
    "engine_entities": ("entities", "Their parts."),
    "engine_approvals_pending": ("approvals", "Requests that wait for the owner."),
    "engine_steps_total": ("steps", "Looks that goals have taken."),
    "engine_store_commits_total": ("commits", "Transactions written."),
    "engine_journal_entries_total": ("journal_entries", "Entries ever journalled."),
    "engine_store_bytes": ("store_bytes", "The store's size on disk."),
    "engine_uptime_seconds": ("uptime_seconds", "Time since the hub was started."),
    "process_cpu_seconds_total": ("cpu_seconds", "CPU time used."),
    "process_resident_memory_bytes": ("memory_bytes", "Resident memory."),
}

routes = web.RouteTableDef()


@routes.get("/healthz")
@public
async def healthz(request: web.Request) -> web.Response:
    failing = request.app[SITE].hub.store.fault
    return web.Response(text="failing\n" if failing else "ok\n", status=503 if failing else 200)


@routes.get("/metrics")
@open_to("member")
async def metrics(request: web.Request) -> web.Response:
    hub = request.app[SITE].hub
    now: Json = dict(await health(hub))
    installed = (await plugins.plugins(hub))["plugins"]
    up = {plugin["name"]: int(plugin["state"] == "running") for plugin in installed if plugin["state"] != "off"}
    lines = [
        *_metric("engine_goals", "Goals by status.", now["goals"], "status"),
        *_metric("engine_mode", "The mode that the hub is in.", {now["mode"]: 1}, "mode"),
        *_metric("engine_plugin_up", "Whether a configured plugin works.", up, "plugin"),
        *_metric("engine_problems", "Things wrong with the hub itself.", {"": len(now["problems"])}),
        *(line for name, (key, about) in _NUMBERS.items() for line in _metric(name, about, {"": now[key]})),
    ]
    return web.Response(text="".join(lines), headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})


def _metric(name: str, about: str, values: Mapping[str, float], label: str = "") -> Iterator[str]:
    """Every label's value is a slug, and needs no escaping."""
    yield f"# HELP {name} {about}\n# TYPE {name} {'counter' if name.endswith('_total') else 'gauge'}\n"
    for key, value in values.items():
        yield f'{name}{{{label}="{key}"}} {value}\n' if label else f"{name} {value}\n"
