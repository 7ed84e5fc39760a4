"""Follow docs/getting-started.md in Chromium, on a new hub with a simulated Zigbee stick, and take its pictures.

make zigbee && .venv/bin/python -m tests.end_to_end.getting_started
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from playwright.async_api import expect

from hub.appliance.places import CLAIM_OPEN
from hub.places import state_dir
from integrations.simulator.as_conbee import ConBee
from integrations.simulator.zigbee_node import ON_OFF
from tests.hub.web.browser import phone, press, shows
from tests.hub.web.client import url_of
from tests.support.daemon import Daemon
from tests.support.mosquitto import free_port
from tests.support.zigbee import PATIENCE, device, lamp, until

PICTURES = Path(__file__).parents[2] / "docs/images"
SCREEN = {"width": 360, "height": 640}
MOTION_SENSOR, OCCUPANCY = 0x0107, 0x0406
# The simulated stick is a pseudo-terminal, which USB does not list. This `engine` lists it all the same.
ENGINE = """\
#!{python}
from hub.cli import main
from integrations.zigbee import sticks
sticks.serial_ports = lambda: [sticks.SerialPort("{port}", "ConBee II", sticks.Radio("deconz"))]
main()
"""


class Owner:
    def __init__(self, page, stick, pictures):
        self.page, self.stick, self.pictures = page, stick, pictures
        self.lamp = lamp(1, model="Lamp")
        nobody = {(1, OCCUPANCY, 0): 0}
        self.sensor = device(2, MOTION_SENSOR, [OCCUPANCY], nobody, model="Motion sensor", on_battery=True)

    def is_lit(self):
        return self.lamp.attributes[1, ON_OFF, 0]

    async def picture(self, name):
        await self.page.wait_for_load_state()
        await self.page.screenshot(path=self.pictures / f"start-{name}.png", animations="disabled")

    async def is_at_step(self, name):
        await expect(self.page.locator("[aria-current=step]")).to_contain_text(name)

    async def claim(self):
        await self.page.get_by_label("New password").fill("a long password")
        await self.picture("claim")
        await press(self.page, "Claim the hub")
        await self.page.get_by_label("Latitude").fill("38.72")
        await self.page.get_by_label("Longitude").fill("-9.14")
        await self.picture("place")
        await press(self.page, "Next")
        await self.page.wait_for_url("**/settings/broker*")
        await press(self.page, "Next", "link")

    async def connect_the_stick(self):
        await press(self.page, "Add a device", "link")
        await shows(self.page, "A Zigbee stick was found")
        await self.picture("stick")
        await press(self.page, "Set up", "link")
        await press(self.page, "Connect")
        await expect(self.page.get_by_text("Zigbee is running")).to_be_visible(timeout=PATIENCE * 1000)
        await self.is_at_step("Devices")

    async def add_devices(self):
        await press(self.page, "Add a Zigbee device", "link")
        await self.pair(self.lamp, "Hall lamp")
        await self.picture("name")
        await press(self.page, "Save")
        await press(self.page, "Add another", "link")
        await self.pair(self.sensor, "Hall motion")
        await press(self.page, "Save")
        await shows(self.page, "Add another")
        await self.is_at_step("Devices")

    async def pair(self, node, name):
        await press(self.page, "Search")
        await shows(self.page, "Put the device in pairing mode now")
        await self.picture("pair")
        self.stick.pair(node)
        await self.page.get_by_label("Name").fill(name, timeout=PATIENCE * 1000)
        await self.page.get_by_label("Room").fill("Hall")

    async def make_a_goal(self):
        await press(self.page, "Next: a first goal", "link")
        await press(self.page, "Motion light", "link")
        await self.page.get_by_label("Name of the goal").fill("Hall light")
        await self.picture("recipe")
        await press(self.page, "Preview")
        await shows(self.page, "May move")
        await self.is_at_step("First goal")
        await self.picture("preview")
        await press(self.page, "Activate")

    async def walk_in_and_ask_why(self):
        await press(self.page, "Home", "link")
        self.sensor.change(1, OCCUPANCY, {0: 1})
        await until(self.is_lit)
        await press(self.page, "Hall", "link")
        await shows(self.page, "Kept by Hall light")
        await self.picture("room")
        await press(self.page, "Hall lamp", "switch")
        await shows(self.page, "Yours until")
        await until(lambda: not self.is_lit())
        await press(self.page, "Hand back")
        await until(self.is_lit)
        await press(self.page, "Goals", "link")
        await press(self.page, "Hall light", "link")
        await press(self.page, "Why?", "link")
        await shows(self.page, "because someone is")
        await self.picture("why")


async def follow(folder, pictures):
    program, port = folder / "engine", folder / "ttyACM0"
    program.write_text(ENGINE.format(python=sys.executable, port=port))
    program.chmod(0o755)
    with Daemon(folder / "hub", f"[mqtt]\nport = {free_port()}\n", program=program) as hub:
        await asyncio.to_thread(hub.start)
        (state_dir(hub.directory) / CLAIM_OPEN).touch()  # as on the appliance's first start
        async with ConBee(link=port) as stick, phone() as page:
            await page.set_viewport_size(SCREEN)
            await page.goto(url_of(hub))
            owner = Owner(page, stick, pictures)
            await owner.claim()
            await owner.connect_the_stick()
            await owner.add_devices()
            await owner.make_a_goal()
            await owner.walk_in_and_ask_why()
        await until(lambda: hub.status("hall_light") == "monitoring")
        return hub.log


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(follow(Path(temporary), PICTURES))
