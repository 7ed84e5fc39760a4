"""The manual's links lead somewhere, its examples are valid, and its reference pages leave nothing out."""

import re
import tomllib
from pathlib import Path

import click
import pytest

from hub import settings
from hub.brains.model.settings import ModelSettings
from hub.cli import engine
from hub.daemon.check import check
from hub.errors import Cause
from hub.plugins.catalog import installed_plugins
from hub.toml_file import TomlFile

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SETTINGS_TABLES = {"home", "devices", "web", "discovery", "learning", "model", *installed_plugins()}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_index_leads_to_every_page():
    index = (ROOT / "docs/README.md").read_text()
    names = [str(page.relative_to(ROOT / "docs")) for page in PAGES if page.name != "README.md"]
    assert [name for name in names if f"]({name}" not in index] == []


def test_no_page_sends_a_reader_outside_the_project():
    assert [page.name for page in (*PAGES, ROOT / "CHANGELOG.md") if "../shared" in page.read_text()] == []


def examples():
    """Those of goal files and settings. The pages for plugin authors show manifests, and changes.md a contract."""
    for page in PAGES:
        if page.parent.name != "plugins" and page.name not in ("changes.md", "extending.md"):
            blocks = re.findall(r"^```toml\n(.*?)^```", page.read_text(), flags=re.MULTILINE | re.DOTALL)
            yield from (pytest.param(text, id=f"{page.stem}-{number}") for number, text in enumerate(blocks, 1))


@pytest.mark.parametrize("text", list(examples()))
def test_an_example_is_valid(text, tmp_path):
    if next(iter(tomllib.loads(text))) in SETTINGS_TABLES:
        settings.parse_settings(TomlFile("engine.toml", text))
    else:
        (file := tmp_path / "goals.toml").write_text(text)
        assert check(tmp_path, [file])["files"] == [str(file)]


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
    [
        settings.HomeSettings,
        settings.WebSettings,
        settings.DiscoverySettings,
        settings.LearningSettings,
        settings.DeviceSettings,
        ModelSettings,
    ],
)
def test_every_key_of_the_hubs_own_tables_is_listed(table):
    text = (ROOT / "docs/settings.md").read_text()
    assert [key for key in table.model_fields if f"`{key}`" not in text] == []


def test_every_built_in_plugins_table_is_listed():
    text = (ROOT / "docs/settings.md").read_text()
    built_in = [name for name in installed_plugins() if (ROOT / "integrations" / name).is_dir()]
    assert built_in and [name for name in built_in if f"| `[{name}]` |" not in text] == []
