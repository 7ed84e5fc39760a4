"""A library may change its private names in any release.

ruff forbids those of other objects. It cannot see the ones that a class inherits, so this test looks for them.
"""

import ast
import importlib
import inspect
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("engine_sdk", "firmware_bridge", "hub", "integrations")
NOT_IMPORTABLE_HERE = ("integrations/zigbee/", "firmware_bridge/micropython/")
NO_PUBLIC_WAY = {
    "integrations.esphome.client.Client._get_connection",  # to stop a node that lists entities without end
    "integrations.homekit.driver.Driver._collect_accessory_reads",  # to list an absent device with its last values
}


def private_names(definition):
    used = {node.attr for node in ast.walk(definition) if isinstance(node, ast.Attribute)}
    used |= {node.name for node in definition.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
    return {name for name in used if re.match(r"_[a-z]", name)}


def has(base, name):
    try:
        source = inspect.getsource(inspect.getmodule(base))
    except (OSError, TypeError):  # it is compiled
        source = ""
    return hasattr(base, name) or re.search(rf"self\.{name}\b", source)


def inherited_private_names(file):
    relative = file.relative_to(ROOT)
    text = file.read_text()
    if str(relative).startswith(NOT_IMPORTABLE_HERE) or not re.search(r"^class \w+\(", text, re.MULTILINE):
        return
    module = ".".join(relative.with_suffix("").parts).removesuffix(".__init__")
    for definition in ast.parse(text).body:
        if isinstance(definition, ast.ClassDef) and definition.bases and (names := private_names(definition)):
            ours = getattr(importlib.import_module(module), definition.name)
            if not issubclass(ours, tuple):  # a named tuple's public methods begin with an underscore
                theirs = [base for base in ours.__mro__ if not base.__module__.startswith((*PACKAGES, "typing"))]
                yield from (f"{module}.{ours.__name__}.{name}" for name in names for base in theirs if has(base, name))


def test_no_class_uses_or_overrides_a_private_name_of_a_library():
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    assert {name for file in files for name in inherited_private_names(file)} == NO_PUBLIC_WAY
