"""The hub's code, templates and texts name no integration. Comments may give one as an example."""

import ast
import re
from pathlib import Path

import hub
from tests.support.home import installed

HUB = Path(hub.__file__).parent
EVERYDAY_WORDS = {"context", "controller", "energy", "filesystem", "home", "matter", "simulator"}
OTHER_NAMES = {"broker", "home assistant", "mosquitto", "tasmota", "zigbee2mqtt", "microcontroller"}
PUT_A_HUB_TOGETHER = {
    "appliance/machine.py",  # these three give the image its first engine.toml, and its Mosquitto a login
    "appliance/__main__.py",
    "places.py",
}
EXAMPLES = {"control/authoring/recipes.toml"}


def words_of(path):
    if path.suffix != ".py":
        return path.read_text()
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)


def test_the_hub_knows_no_integration_by_name():
    names = re.compile(
        rf"(?<![a-z])({'|'.join((installed().keys() - EVERYDAY_WORDS) | OTHER_NAMES)}|controllers[./]\w)"
    )
    files = {
        it.relative_to(HUB).as_posix(): it for it in HUB.rglob("*") if it.suffix in (".py", ".html", ".js", ".toml")
    }
    files = {name: path for name, path in files.items() if names.search(path.read_text().lower())}
    found = {name: set(names.findall(words_of(path).lower())) for name, path in files.items()}
    assert {name: words for name, words in found.items() if words and name not in PUT_A_HUB_TOGETHER | EXAMPLES} == {}
