"""One made-up decision, through the same transport, schema and checks as a real one."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from hub.brains.model.endpoint import CallRecord, ModelEndpoint
from hub.brains.model.question import ModelQuestion, OfferedCapability
from hub.plugins.schemas import Schema

_PARAMETERS = {"on": {"type": "boolean"}}
_QUESTION = ModelQuestion(
    effect_id="effect",
    aims=(),
    means=[OfferedCapability("test:lamp", "test", "test.switch", _PARAMETERS, Schema({"properties": _PARAMETERS}))],
    specialists=(),
    observations=[{"id": "o1", "reading": "lamp.on", "value": False}],
    background={
        "goal": {"desired_effect_id": "effect", "condition": "lamp.on", "missed": ["lamp.on must be true"]},
        "entities": [{"entity_id": "test:lamp", "name": "lamp", "type": "switch"}],
        "effect_results": [],
        "truncated": False,
    },
)


async def sing(endpoint: ModelEndpoint, log: Callable[[CallRecord], None] = lambda call: None) -> dict[str, Any]:
    """Put the test question to the model, and raise if its answer is invalid. A valid one may not be `sensible`."""
    calls: list[CallRecord] = []
    try:
        answer = await _QUESTION.put_to(endpoint, calls.append)
    finally:
        log(calls[0])
    sensible = answer.move is not None and answer.move.parameters == {"on": True}
    return {**asdict(calls[0]), "kind": answer.kind, "rationale": answer.rationale, "sensible": sensible}
