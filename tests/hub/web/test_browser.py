"""An owner's first day, in Chromium at a phone's size, against `engine run`, Mosquitto and a simulated house."""

import asyncio
import re
import socket

import pytest
from playwright.async_api import expect

from hub.clock.machine import VirtualMachine
from hub.clock.virtual import VirtualLoop
from hub.web.listener import Listener, answering
from integrations.simulator import House, Lamp, Lock, MotionSensor
from integrations.simulator.over_mqtt import MqttDevices
from tests.hub.web.browser import phone, press, shows
from tests.hub.web.client import PASSWORD, code_of, url_of
from tests.support.daemon import Daemon
from tests.support.home import DAY, Home
from tests.support.mosquitto import Mosquitto, free_port, until

UNLOCK = '# For the cleaner.\n[let_in]\nwhen = "house.guest"\nachieve = "lock.unlocked"\n'


@pytest.fixture
async def page():
    async with phone() as page:
        yield page


async def first_visit(page, daemon, broker):
    await page.goto(url_of(daemon))
    await expect(page.get_by_label("Claim code")).to_be_focused()
    tools = await page.context.new_cdp_session(page)
    assert "standalone" in (await tools.send("Page.getAppManifest"))["data"]
    await page.keyboard.type(code_of(daemon))
    await page.keyboard.press("Tab")
    await page.keyboard.type(f"{PASSWORD}\n")
    await expect(page.get_by_label("Time zone")).to_have_value("Europe/Lisbon")
    await press(page, "Next")
    await page.get_by_text("I have a broker already").click()
    await page.get_by_label("Address").fill("127.0.0.1")
    await page.get_by_label("Port", exact=True).fill(str(free_port()))
    await press(page, "Test the connection")
    await shows(page, "nothing is listening there")
    await page.get_by_label("Port", exact=True).fill(str(broker.port))
    await page.keyboard.press("Enter")
    await shows(page, "in use")
    await press(page, "Next", "link")
    await shows(page, "No device has been found yet")
    assert daemon.ask("clock")["timezone"] == "Europe/Lisbon"


async def assign_areas(page):
    await page.get_by_label("Tick lamp").check()
    await page.get_by_label("Tick motion").check()
    await page.get_by_label("Put the ticked devices in").fill("Hall")
    await press(page, "Assign")
    await expect(page.locator("#area-hall li")).to_have_count(2)


async def make_a_goal(page):
    await press(page, "Next: a first goal", "link")
    await press(page, "Motion light", "link")
    await page.get_by_label("Name of the goal").fill("Hall")
    await press(page, "Preview")
    await shows(page, "May move")
    await press(page, "Activate")
    await shows(page, "All is well")


async def see_a_fault_repaired_and_ask_why(page, hall, lamp):
    await press(page, "Goals", "link")
    lamp.lose_next = 1
    hall.enter()
    await expect(page.locator("#goal-hall")).to_contain_text("are on, because someone is there.")
    assert lamp.on and [each.lost for each in lamp.commands][-2:] == [True, False]
    await press(page, "Hall", "link")
    await press(page, "Why?", "link")
    await shows(page, "“Hall” asks again to switch the lamp on, because someone is in")
    await page.get_by_text("On what grounds").first.click()
    await shows(page, "motion.occupancy = true")
    await expect(page.get_by_role("img", name="Lamp: On")).to_be_visible()
    await press(page, "Ask")
    await shows(page, "Back to now")


async def approve(page, lock):
    await press(page, "Goals", "link")
    await press(page, "New goal", "link")
    await press(page, "Something else", "link")
    await page.get_by_label("Goals, as text").fill(UNLOCK.replace("unlocked", "unlokced"))
    await press(page, "Preview")
    await press(page, "Line 4")
    await page.keyboard.type('achieve = "lock.unlocked"')
    await press(page, "Preview")
    await press(page, "Activate")
    await press(page, "Home", "link")
    await press(page, "Guest", "switch")
    await shows(page, "1 thing needs you")
    assert lock.locked
    await press(page, "Approve")
    await until(lambda: not lock.locked, 30)


async def back_up_and_restore(page, file):
    async def restore():
        await press(page, "More", "link")
        await press(page, "Backup", "link")
        await page.get_by_label("Backup file").set_input_files(file)
        await press(page, "Restore")

    await press(page, "More", "link")
    await press(page, "Backup", "link")
    async with page.expect_download() as download:
        await press(page, "Download a backup")
    await (await download.value).save_as(file)
    await press(page, "Goals", "link")
    await press(page, "Hall", "link")
    await press(page, "Retire")
    await shows(page, "“Hall” is retired")
    whole = file.read_bytes()
    file.write_bytes(whole[:-100])
    await restore()
    await shows(page, "is damaged")
    file.write_bytes(whole)
    await restore()
    await shows(page, "Restored the backup")
    await press(page, "Goals", "link")
    await expect(page.locator("#goal-hall")).to_contain_text("monitoring")


async def test_from_the_first_visit_to_a_restore(page, tmp_path):
    house = House()
    hall = house.room("somewhere")
    lamp, lock = Lamp(hall, "lamp", suggests_area=False), Lock(hall, "lock", suggests_area=False)
    MotionSensor(hall, "motion", suggests_area=False)
    with Mosquitto(tmp_path / "broker") as broker, Daemon(tmp_path / "hub") as daemon:
        daemon.start()
        await first_visit(page, daemon, broker)
        async with MqttDevices(house, "127.0.0.1", broker.port):
            await assign_areas(page)
            await make_a_goal(page)
            await see_a_fault_repaired_and_ask_why(page, hall, lamp)
            await approve(page, lock)
            await back_up_and_restore(page, tmp_path / "backup.zip")
            await press(page, "Pause")
            await shows(page, "Everyday goals are paused")
            assert daemon.ask("status")["paused"] and "Traceback" not in daemon.log
        assert (daemon.directory / "goals/my_goals.toml").read_text() == UNLOCK
        assert daemon.stop() == 0
        await shows(page, "The hub does not answer")
    house.close()


async def live_with_two_habits(directory):
    home = Home(directory)
    lamps = [Lamp(home.house.room(name), f"{name}_lamp", check_in=DAY) for name in ("hall", "porch")]
    await home.start(check_clock_every=900)
    for time, on in [("19:00", True), ("23:12", False), ("19:00", True), ("23:18", False)] * 8:
        await home.wait_until(time)
        for lamp in lamps:
            lamp.by_hand(on=on)
    await home.wait_until("12:00")
    await home.hub.flush()
    now = home.local().timestamp()
    await home.close()
    return home, now


async def test_a_suggestion_is_approved_and_undone_and_another_rejected(page, tmp_path):
    def on_virtual_time():
        with asyncio.Runner(loop_factory=VirtualLoop) as runner:
            return runner.run(live_with_two_habits(tmp_path))

    async def stages():
        return {each["id"]: each["stage"] for each in (await home.ask("routines.list"))["routines"]}

    home, now = await asyncio.to_thread(on_virtual_time)
    home.house, home.machine = House(), VirtualMachine(now, boot_id="on real time")
    for name in "hall", "porch":
        Lamp(home.house.room(name), f"{name}_lamp")
    await home.revive()
    assert set((await stages()).values()) == {"ready_for_approval"}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with answering(home.hub, door := Listener(listener, guest_key="key")):
            await page.goto(f"{door.url}/login?key=key")
            await press(page, "2 suggestions wait", "link")
            await shows(page, "You switched the hall lights off near")
            await press(page, re.compile("Approve: .*hall"))
            await shows(page, "Taken over")
            await press(page, re.compile("Reject: .*porch"))
            await shows(page, "Nothing waits for you")
            assert await stages() == {"hall_daily_off": "promoted", "porch_daily_off": "rejected"}
            await press(page, "Undo")
            await expect(page.get_by_text("Taken over")).to_be_hidden()
            assert (await stages())["hall_daily_off"] == "rolled_back"
    await home.close()
