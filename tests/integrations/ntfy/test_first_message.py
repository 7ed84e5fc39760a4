"""The first message may be about a leak, and loading the HTTP client takes seconds on a busy Pi."""

import subprocess
import sys

PUBLISH = """
import asyncio, sys, threading
from integrations.ntfy.server import NtfyServer

class Witness:
    def find_spec(self, name, *_):
        if name == "aiohttp":
            sys.exit("on the loop" if threading.current_thread() is threading.main_thread() else "beside the loop")

sys.meta_path.insert(0, Witness())
asyncio.run(NtfyServer("http://127.0.0.1", "house", {}, None).publish("house", "leak", "Water", 5))
"""


def test_the_first_message_does_not_hold_up_the_goals():
    result = subprocess.run([sys.executable, "-c", PUBLISH], capture_output=True, text=True, check=False)
    assert result.stderr.splitlines()[-1] == "beside the loop"
