from pathlib import Path

import pytest

from tests.support.daemon import install_package


@pytest.fixture
def barn_package(tmp_path, monkeypatch):
    """The folder of the plugin `barn`, installed for this process and those that it starts."""
    site = tmp_path / "site"
    package = install_package(Path(__file__).parents[2] / "support/barn", "Barn", site)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("ENGINE_ENVIRONMENTS", str(tmp_path / "environments"))
    return package
