"""ESPHome's own firmware, built for this machine. It listens on every interface, so it gets a network of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.peers


@pytest.mark.parametrize("trial", ["every_kind", "restarts", "encrypted"])
def test_against_the_firmware(tmp_path, trial):
    isolated = ["unshare", "--net", "--map-root-user", sys.executable, "-m", "tests.integrations.esphome.real_node"]
    done = subprocess.run([*isolated, trial, tmp_path], cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
