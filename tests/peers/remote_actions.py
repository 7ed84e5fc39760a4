"""Tries the two lines on the actions of every device that zigbee-herdsman-converters knows, with a simulated lamp.

python -m tests.peers.remote_actions [FOLDER]

FOLDER holds the node_modules of Zigbee2MQTT, which `make peers` installs.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from hub.clock.virtual import VirtualLoop
from integrations.simulator import Lamp
from integrations.simulator.remote import Remote, RemoteKey
from tests.support.home import Home
from tests.support.remotes import expected_of, failures

LIST_ACTIONS = """
const { prepareDefinition } = require("zigbee-herdsman-converters");
const all = require("./node_modules/zigbee-herdsman-converters/dist/devices/index.js").default;
const actions = all.map(prepareDefinition).map((each) => {
  const exposes = typeof each.exposes == "function" ? each.exposes({ isDummyDevice: true }, {}) : each.exposes;
  return [...new Set(exposes.filter((it) => it.name == "action").flatMap((it) => it.values ?? []).map(String))];
});
console.log(JSON.stringify(actions.filter((each) => each.length)));
"""


async def play(directory, actions):
    home = Home(directory)
    den = home.house.room("den")
    key = type("Remote", (Remote,), {"KEYS": {each: RemoteKey(click=each) for each in actions}})(den, "key")
    lamp = Lamp(den, "lamp")
    await home.start('[sofa]\nremote = "key"\ncontrols = "lamp"')
    failed = await failures(actions, key.press, lamp)
    await home.close()
    return failed


def main(folder=Path(sys.prefix) / "zigbee2mqtt"):
    listed = json.loads(subprocess.check_output([Path(folder) / "node/bin/node", "-e", LIST_ACTIONS], cwd=folder))
    models = Counter(tuple(each) for each in listed if any(map(expected_of, each)))
    working = 0
    for actions, count in models.items():
        with tempfile.TemporaryDirectory() as directory, asyncio.Runner(loop_factory=VirtualLoop) as runner:
            failed = runner.run(play(Path(directory), actions))
        working += 0 if failed else count
        if failed:
            print(count, failed, flush=True)
    usual = models.total()
    print(f"{len(listed)} models have actions, {usual} of them usual ones, and {working} of those work in every one.")
    return working != usual


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
