"""The real `engine` command finds, adopts and follows devices by real mDNS, on a network that exists only here."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_one_goal_spans_homey_shelly_and_mqtt_across_a_change_of_address(tmp_path):
    isolated = ["unshare", "--net", "--map-root-user", sys.executable, "-m", "tests.hub.discovery.two_machines"]
    done = subprocess.run([*isolated, tmp_path], cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
