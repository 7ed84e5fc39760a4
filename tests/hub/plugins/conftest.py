import shutil
from pathlib import Path

import pytest

import tests.support


@pytest.fixture
def barn_package(tmp_path, monkeypatch):
    """The folder of the plugin `barn`, installed for this process and those that it starts."""
    site = tmp_path / "site"
    shutil.copytree(Path(*tests.support.__path__, "barn"), site / "barn")
    (record := site / "barn-1.dist-info").mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: barn\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[engine.plugins]\nbarn = barn:Barn\n")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("ENGINE_ENVIRONMENTS", str(tmp_path / "environments"))
    return site / "barn"
