"""The real hub: with aiohomekit as an independent controller, and with HomeKit off."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.daemon import Daemon


@pytest.mark.peers
def test_aiohomekit_pairs_and_works_the_house_through_a_restart_and_a_restore(tmp_path):
    isolated = [
        "unshare",
        "--net",
        "--map-root-user",
        sys.executable,
        "-m",
        "tests.integrations.homekit.real_controller",
    ]
    done = subprocess.run([*isolated, tmp_path], cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_hub_without_it_imports_none_of_it(tmp_path):
    with Daemon(tmp_path) as hub:
        hub.start(PYTHONVERBOSE="1")
        assert hub.ask("flows.list") and hub.ask("plugins.list")
        hub.stop()
    imported = [line.split("'")[1] for line in hub.log.splitlines() if line.startswith("import '")]
    assert "hub.daemon" in imported
    assert [name for name in imported if name.startswith(("pyhap", "integrations.homekit"))] == []
