"""Asking a plugin, or its set-up module, for a step, a result or its offers. Whatever it does, it fails alone."""

import asyncio
import importlib
import logging
import socket
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from engine_sdk import ContractError, canonical_json
from engine_sdk.flows import Conflict, NotFound, Situation
from hub.control.connections.flows.advice import reworded
from hub.control.connections.flows.declared import running, title_of
from hub.control.hub import Hub
from hub.control.settings_file import read_table
from hub.errors import Cause, Refusal
from hub.places import state_dir
from hub.plugins.timeouts import within
from hub.plugins.watchdog import plugin_call

ANSWER_SECONDS = 30.0
MAX_JSON_BYTES = 2**20

log = logging.getLogger(__name__)
_T = TypeVar("_T")


async def ask(
    hub: Hub, plugin: str, method: str, request: object, kind: type[_T], seconds: float = ANSWER_SECONDS
) -> _T:
    """A failure here leaves the plugin's health as it is, since its devices may be working well."""
    try:
        function = await _answerer(hub, plugin, method)
        inside = plugin_call.set(object())
        try:
            answer = await within(seconds, function(request))
        finally:
            plugin_call.reset(inside)
        if not isinstance(answer, kind):
            raise TypeError(f"{method} gave no {kind.__name__}")
        if len(canonical_json(answer)) > MAX_JSON_BYTES:
            raise ValueError(f"its answer is larger than {MAX_JSON_BYTES // 2**20} MiB")
    except ContractError as error:
        raise Refusal(_cause_of(error), str(error)[:1000]) from None
    except TimeoutError:
        raise Refusal(Cause.NO_ANSWER, f"{title_of(hub.host.catalog, plugin)} did not answer in time") from None
    except Exception as error:
        log.exception("The plugin %s failed in %s", plugin, method)
        why = str(error)[:300] or type(error).__name__
        raise Refusal(Cause.NO_ANSWER, f"{title_of(hub.host.catalog, plugin)} failed at this: {why}") from None
    return answer


def situation(hub: Hub, plugin: str) -> Situation:
    manifest = hub.host.catalog[plugin].manifest
    problem = hub.host.problem(plugin)
    watched = {kind for flow in (manifest.flows if manifest else ()) for kind in flow.service_types}
    return Situation(
        settings=read_table(hub.directory, plugin),
        running=running(hub, plugin) is not None,
        problem=problem and reworded(problem, {}),
        hub_dir=str(hub.directory),
        data_dir=str(state_dir(hub.directory) / "plugins" / plugin),
        appliance=hub.on_appliance,
        page_host=hub.settings.web.host,
        announcements=tuple(found[0] for found in hub.sightings.all() if found[0].service_type in watched),
    )


def own_address() -> str:
    """Return the hub's host name, for when no browser shows how the hub is reached."""
    return socket.gethostname()


async def _answerer(hub: Hub, plugin: str, method: str) -> Callable[[Any], Awaitable[object]]:
    async with hub.changing_plugins:  # one that is starting anew answers once it has
        hosted = running(hub, plugin)
        installed = hub.host.catalog[plugin]
    function: Callable[[Any], Awaitable[object]] | None = getattr(hosted and hosted.plugin, method, None)
    if function is None and installed.manifest and installed.manifest.setup_module:
        module = await asyncio.to_thread(importlib.import_module, installed.manifest.setup_module)
        function = getattr(module, method, None)
    if function is None:
        problem = hub.host.problem(plugin)  # a plugin whose own process is away has no methods, and says why
        why = "does not answer this" if hosted and not problem else "is not running"
        raise Conflict(": ".join(filter(None, (f"{title_of(hub.host.catalog, plugin)} {why}", problem))))
    return function


def _cause_of(error: ContractError) -> Cause:
    if isinstance(error, NotFound):
        return Cause.UNKNOWN_NAME
    return Cause.CONFLICT if isinstance(error, Conflict) else Cause.INVALID_VALUE
