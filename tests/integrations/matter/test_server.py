"""A real Matter Server with matter.js devices. They speak mDNS, so they get networks of their own."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.peers


def test_devices_are_added_worked_kept_through_restarts_and_removed(tmp_path):
    isolated = ["unshare", "--net", "--map-root-user", sys.executable, "-m", "tests.integrations.matter.real_server"]
    done = subprocess.run([*isolated, tmp_path], cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
