"""Performing an operation that a plugin declares."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from engine_sdk import canonical_data
from engine_sdk.flows import OperationRequest, OperationSpec, Result
from hub.control.connections.flows import calls, saving, views
from hub.control.connections.flows.declared import PluginOperation, role_of
from hub.control.hub import Hub
from hub.control.results.flows import PluginResult
from hub.control.rights import Account
from hub.errors import Cause, Refusal
from hub.plugins.schemas import Schema
from hub.words import suggestion


async def perform(
    hub: Hub, operation: PluginOperation, arguments: Mapping[str, object], account: Account
) -> PluginResult:
    """Run a plugin's operation.

    The result has its `data`, its `items` for people, and as `then` what the command line shows instead.
    """
    plugin, spec = operation
    account.require(role_of(spec))
    checked = _checked(spec, arguments)
    request = OperationRequest(operation=spec.id, arguments=checked, situation=calls.situation(hub, plugin))
    result = await calls.ask(hub, plugin, "run_operation", request, Result)
    if spec.read_only and (result.settings or result.placements):
        raise Refusal(Cause.NO_ANSWER, f"{spec.id} is declared read_only, and so cannot save anything")
    await saving.save(hub, plugin, result.settings, result.placements, account.actor)
    if not (spec.read_only or result.settings or result.placements):
        hub.journal.did(account.actor, f"used the operation {spec.id}")
    return {
        "data": views.with_device_names(hub, canonical_data(result.data)),
        "items": views.items(hub, plugin, result.items),
        "then": {"operation": result.then, "arguments": canonical_data(result.then_arguments)} if result.then else None,
    }


def _checked(spec: OperationSpec, arguments: Mapping[str, object]) -> dict[str, Any]:
    """Null is the same as left out."""
    known = spec.arguments.get("properties", {})
    for name in arguments.keys() - known.keys():
        raise Refusal(Cause.INVALID_VALUE, f"{spec.id} has no argument {name[:80]!r}{suggestion(name, known)}")
    typed = {name: _as_declared(known[name], value) for name, value in arguments.items() if value is not None}
    if fault := Schema(spec.arguments).fault(typed):
        raise Refusal(Cause.INVALID_VALUE, fault.message.removeprefix("data.").replace("data must", "it must", 1))
    return typed


def _as_declared(schema: Mapping[str, Any], value: object) -> object:
    """A query has only texts."""
    if isinstance(value, str) and schema.get("type") in ("integer", "number", "boolean", "array", "object"):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value, parse_constant=str)
    return value
