import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_phones_are_followed_through_a_kill_and_no_coordinate_or_secret_reaches_the_disk(tmp_path):
    isolated = ["unshare", "--net", "--map-root-user", sys.executable, "-m", "tests.hub.people.real_phones"]
    done = subprocess.run([*isolated, tmp_path], cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
