"""The manual's links lead somewhere, and its reference pages leave nothing out."""

import re
from pathlib import Path

import click
import pytest

from hub import settings
from hub.brains.model.settings import ModelSettings
from hub.cli import engine
from hub.errors import Cause
from hub.plugins.catalog import installed_plugins

ROOT = Path(__file__).parents[2]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in ROOT / "README.md", *(ROOT / "docs").rglob("*.md"):
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def commands(group, path):
    for name, command in group.commands.items():
        yield from commands(command, f"{path} {name}") if isinstance(command, click.Group) else [(path, name)]


def test_every_command_and_exit_status_is_listed():
    text = (ROOT / "docs/cli.md").read_text()
    engine.list_commands(click.Context(engine))  # which loads them
    for path, name in commands(engine, "engine"):
        assert re.search(rf"^\| `{path}\b[^|]*\b{name}\b", text, flags=re.MULTILINE), f"{path} {name}"
    assert re.findall(r"^\| (\d+) \| `(\w+)`", text, flags=re.MULTILINE) == [(str(each), each.name) for each in Cause]


@pytest.mark.parametrize(
    "table",
    [settings.Home, settings.Web, settings.Discovery, settings.Learning, settings.DeviceSettings, ModelSettings],
)
def test_every_key_of_the_hubs_own_tables_is_listed(table):
    text = (ROOT / "docs/settings.md").read_text()
    assert [key for key in table.model_fields if f"`{key}`" not in text] == []


def test_every_built_in_plugins_table_is_listed():
    text = (ROOT / "docs/settings.md").read_text()
    built_in = [name for name in installed_plugins() if (ROOT / "integrations" / name).is_dir()]
    assert built_in and [name for name in built_in if f"| `[{name}]` |" not in text] == []
