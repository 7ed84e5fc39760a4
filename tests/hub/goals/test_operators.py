"""The operators are a closed set: each has a shape, a value and words, and nothing else gets in."""

import ast
import json
import sqlite3
import typing
from asyncio import sleep
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

import hub
from engine_sdk import ConditionV1, Operator, ScopedConditionV1, WorldSnapshotV2
from engine_sdk.operators import SHAPES
from hub.goals.evaluation import Evaluation
from hub.goals.shapes import check_shape
from hub.heart.record import Activation
from integrations.simulator import Relay

ONE = ConditionV1("const", value=1)
BOUND = [op for op, shape in SHAPES.items() if not shape.parsed_only]


def example(op, leaf=ONE):
    """The smallest node of that shape."""
    shape = SHAPES[op]
    args = [leaf] * min(max(shape.least_args, 1), shape.most_args)
    for part in BOUND:
        if SHAPES[part].part_of == op:
            args[-1] = example(part, leaf)
    return ConditionV1(op, tuple(args), {"seconds": 60, "text": "toggle", None: None}[shape.value], text=op)


def test_every_operator_has_a_shape():
    assert set(SHAPES) == set(typing.get_args(Operator))


@pytest.mark.parametrize("op", [op for op in BOUND if not SHAPES[op].part_of])
def test_every_operator_can_be_evaluated(op):
    check_shape(example(op))
    value = Evaluation(WorldSnapshotV2("", 0, {}, 0, 0, {}, {}), {}).value(example(op))
    assert value in (None, 0, 1, 2)


@pytest.mark.parametrize(
    "node",
    [
        ConditionV1("nand", (ONE, ONE)),
        ConditionV1("name", value="hall.on"),
        ConditionV1("not"),
        ConditionV1("<", (ONE, ONE, ONE)),
        ConditionV1("and", (ONE, ConditionV1("min", (ONE,)))),
        ConditionV1("held", (ONE,), "5m"),
        ConditionV1("in", (ONE, ONE)),
        ConditionV1("every", (ONE,)),
        ConditionV1("member", (ONE,)),
    ],
)
def test_a_node_of_another_shape_is_refused(node):
    with pytest.raises(ValueError, match="'"):
        check_shape(node)


@pytest.mark.parametrize("damage", [{"op": "nand"}, {"op": "not", "args": []}])
def test_a_stored_goal_is_checked_when_it_is_read(damage):
    file = Path(__file__).parents[2] / "fixtures/format-2/state/engine.db"
    database = sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)
    [body] = database.execute("SELECT body FROM records WHERE kind = 'goal'").fetchone()
    database.close()
    stored, reader = json.loads(body), TypeAdapter(Activation)
    assert reader.validate_json(body).goal.id == stored["goal"]["id"]
    stored["goal"]["when"] = damage
    with pytest.raises(ValidationError):
        reader.validate_json(json.dumps(stored))


def test_the_hub_misspells_no_operator_where_mypy_does_not_look():
    """That is in `node.op in (...)`, and in the cases of `match node.op`."""
    spelt = set()
    for file in Path(hub.__file__).parent.rglob("*.py"):
        source = file.read_text()
        for node in ast.walk(ast.parse(source)) if ".op" in source and "ConditionV1" in source else ():
            match node:
                case ast.Compare(left=ast.Attribute(attr="op"), comparators=[ast.Tuple(items)]):
                    spelt |= {item.value for item in items if isinstance(item, ast.Constant)}
                case ast.Match(subject=ast.Attribute(attr="op"), cases=cases):
                    patterns = (part for case in cases for part in ast.walk(case.pattern))
                    spelt |= {part.value for part in patterns if isinstance(part, ast.Constant)}
    assert {"and", "prefer"} <= spelt <= SHAPES.keys()


@pytest.mark.virtual
@pytest.mark.parametrize(
    ("condition", "code"),
    [
        (ConditionV1("read", property="available"), "met"),
        (ConditionV1("raed", property="available"), "plugin_fault"),
        (ConditionV1("not"), "plugin_fault"),
    ],
)
async def test_a_plugins_precondition_is_checked_before_anything_is_sent(home, monkeypatch, condition, code):
    pump = Relay(home.house.room("shed"), "pump")
    await home.start()
    [capability] = home.hub.registry.capabilities(home.hub.layout.entities["simulator:pump"])
    concretize = capability.controller.concretize

    def with_precondition(*arguments):
        return replace(concretize(*arguments), preconditions=(ScopedConditionV1("simulator:pump", condition),))

    monkeypatch.setattr(capability.controller, "concretize", with_precondition)
    await home.activate('[flow]\nmaintain = "pump.on"')
    await sleep(10)
    assert ((await home.goal("flow"))["code"], pump.on) == (code, code == "met")
