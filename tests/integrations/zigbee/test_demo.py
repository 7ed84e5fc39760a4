"""The visitor of the demo pairs its lamp, the moment that the invitation is printed."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ENGINE = Path(sys.executable).with_name("engine")


@pytest.mark.peers
def test_the_command_that_the_demo_prints_pairs_a_lamp():
    with subprocess.Popen([ENGINE, "demo"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            _, *arguments = shlex.split(next(line for line in demo.stdout if "flows run" in line))
            subprocess.run([ENGINE, *arguments], input="1\nNew lamp\nStudy\n", text=True, check=True)
            subprocess.run([ENGINE, *arguments[:2], "devices", "set", "new_lamp", "on"], check=True)
        finally:
            demo.terminate()
