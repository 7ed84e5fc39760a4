"""The SDK is the one Python API, and what is released of it must keep working.

After adding to it, write the snapshot anew with `python -m tests.engine_sdk.test_api`, and read the diff.
"""

import dataclasses
import enum
import inspect
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import engine_sdk
from engine_sdk import colour, conformance, flows, house, properties, remote, roles, units

SNAPSHOT = Path(__file__).with_name("api.txt")


def describe(name, thing):
    if inspect.isfunction(thing):
        yield f"{'async ' * inspect.iscoroutinefunction(thing)}def {name}{inspect.signature(thing)}"
    elif not inspect.isclass(thing):
        yield f"{name} = {thing!r}"
    else:
        bases = [each.__name__ for each in thing.__bases__ if each is not object and each.__name__[0] != "_"]
        yield f"class {name}({', '.join(bases)})"
        yield from (f"    {line}" for line in members(thing))


def members(kind):
    own = vars(kind)
    if issubclass(kind, enum.Enum):
        yield from (f"{each.name} = {each.value!r}" for each in kind)
    elif dataclasses.is_dataclass(kind):
        keyword_only = any(each.kw_only for each in dataclasses.fields(kind))
        yield from ["*"] * keyword_only
        yield from (str(each) for each in inspect.signature(kind).parameters.values())
    else:
        yield from (
            f"{name}: {inspect.formatannotation(each)}" for name, each in own.get("__annotations__", {}).items()
        )
        if "__init__" in own and typing.Protocol not in kind.__bases__:
            yield from describe("__init__", own["__init__"])
    for name, each in sorted(own.items()):
        if not name.startswith("_") and isinstance(each, property):
            yield f"property {name}{inspect.signature(each.fget)}"
        elif not name.startswith("_") and inspect.isfunction(each):
            yield from describe(name, each)


def public_api():
    names = [(name, getattr(engine_sdk, name)) for name in sorted(engine_sdk.__all__)]
    for module in conformance, colour, flows, house, properties, remote, roles, units:
        prefix = module.__name__.removeprefix("engine_sdk.")
        names += [(f"{prefix}.{name}", inspect.unwrap(getattr(module, name))) for name in module.__all__]
    text = "".join(f"{line}\n" for name, thing in names for line in describe(name, thing))
    return re.sub(r"\b(engine_sdk\.\w+|collections\.abc|typing|pathlib(\._local)?)\.", "", text)


def test_the_public_names_and_signatures_are_those_of_the_snapshot():
    assert public_api().splitlines() == SNAPSHOT.read_text().splitlines()


def test_all_that_it_imports_is_exported():
    public = {name for name, each in vars(engine_sdk).items() if name[0] != "_" and not inspect.ismodule(each)}
    assert public == set(engine_sdk.__all__)


def test_contract_values_are_frozen():
    kinds = {name: each for name, each in vars(engine_sdk).items() if dataclasses.is_dataclass(each)}
    thawed = {name for name, each in kinds.items() if not each.__dataclass_params__.frozen}
    assert thawed == {"DirectController", "Plugin"}  # roles, not values


@pytest.mark.parametrize("module", ["engine_sdk", "engine_sdk.tool"])
def test_it_loads_only_the_standard_library(module):
    root = Path(engine_sdk.__file__).parent.parent
    script = f"import sys; sys.path.insert(0, {str(root)!r}); import {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-IS", "-c", script], capture_output=True, text=True, check=True).stdout
    outside = {name.partition(".")[0] for name in loaded.split()} - sys.stdlib_module_names
    assert outside - {"__mp_main__"} == {"__main__", "engine_sdk"}
    assert ("engine_sdk.tool" in loaded.split()) == (module == "engine_sdk.tool")


if __name__ == "__main__":
    SNAPSHOT.write_text(public_api())
