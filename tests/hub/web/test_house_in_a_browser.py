"""An evening with the phone, in a house of 60 real Zigbee2MQTT devices. Every page is reached by its links."""

import asyncio
import re
import socket
from urllib.parse import urljoin

import pytest
from playwright.async_api import expect

from hub.web.listener import Listener, answering
from hub.web.pages import PAGES
from tests.hub.web.browser import check_for_flaws, phone, press, shows
from tests.integrations.mqtt import samples
from tests.support.mosquitto import until
from tests.support.zigbee_house import ROOMS, ZigbeeHouse

pytestmark = pytest.mark.skipif(not samples.FOLDER.exists(), reason="the samples are absent")


async def drag(page, slider, to):
    await slider.evaluate("(slider) => slider.scrollIntoView({block: 'center'})")
    box = await slider.bounding_box()
    await page.mouse.move(box["x"] + 12, y := box["y"] + box["height"] / 2)
    await page.mouse.down()
    await page.mouse.move(box["x"] + box["width"] * to, y, steps=3)
    await page.mouse.up()


async def dim_and_hand_back(page, house):
    await press(page, "Living room", "link")
    tile, slider = page.locator("#tile-reading_lamp"), page.get_by_label("Reading lamp: Brightness")
    await expect(tile).to_contain_text("Kept by Reading light")
    await drag(page, slider, 0.25)
    await until(lambda: 45 < house.states["Reading lamp"]["brightness"] < 75, 30)
    await expect(tile).to_contain_text(re.compile(r"Yours until \d\d:\d\d"))
    await press(page, "Hand back Reading lamp")
    await expect(slider).to_have_value("70")
    await expect(tile).to_contain_text("Kept by Reading light")


async def follow_and_step_a_thermostat(page, house):
    target = page.get_by_role("spinbutton", name="Radiator: Target")
    house.says("Radiator", occupied_heating_setpoint=18)
    await expect(target).to_have_value("18")
    house.commands.clear()
    await page.get_by_label("Radiator: Target: more").click(click_count=3)
    await until(lambda: house.commands, 30)
    assert house.commands == [("Radiator", "19.5")]
    house.says("Radiator", occupied_heating_setpoint=22)
    await expect(target).to_have_value("22")


async def see_a_lamp_that_does_not_answer(page, house):
    house.deaf.add("Sofa lamp")
    await press(page, "Sofa lamp", "switch")
    await expect(page.locator("#tile-sofa_lamp")).to_contain_text(re.compile("Sending|No answer"))
    await expect(page.get_by_role("switch", name="Sofa lamp")).to_be_checked()
    house.says("Sofa lamp", state="OFF")
    await expect(page.get_by_role("switch", name="Sofa lamp")).not_to_be_checked()


async def lose_the_network(page):
    await page.context.set_offline(True)
    await press(page, "Television", "switch")
    await expect(page.get_by_text("may not have been done")).to_be_in_viewport()
    await expect(page.get_by_text("What you see may be old")).to_be_in_viewport()
    await page.context.set_offline(False)
    await expect(page.get_by_text("What you see may be old")).to_be_hidden()


async def keep_a_favourite_in_fahrenheit(page, house):
    await press(page, "Favourite: Radiator")
    await expect(page.get_by_label("Favourite: Radiator")).to_have_attribute("aria-pressed", "true")
    await press(page, "More", "link")
    await press(page, "Display", "link")
    await page.get_by_label("Temperatures").select_option("F")
    await press(page, "Save")
    await shows(page, "Saved")
    await press(page, "Home", "link")
    await expect(page.locator("#room-kitchen")).to_contain_text("69.1 °F")
    await press(page, "Radiator: Target: less")
    await until(lambda: float(house.states["Radiator"]["occupied_heating_setpoint"]) == 21.5, 30)


async def approve_one_of_two(page, house):
    doors = "front_door", "shed_lock"
    await house.activate("".join(f"[{door}_go]\nwhen = 'house.go'\nachieve = '{door}.unlocked'\n" for door in doors))
    await house.ask("flags.set", flag="go", value=True)
    approve = page.get_by_role("button", name="Approve")
    await expect(approve).to_have_count(2)
    await approve.first.dblclick(delay=50)
    await expect(approve).to_have_count(1)
    await expect(page.locator("#notice p")).to_have_class("good")
    assert len((await house.ask("approvals.list"))["approvals"]) == 1


async def follow_a_goal_and_go_back_after_activate(page, house):
    await press(page, "Goals", "link")
    await press(page, "New goal", "link")
    await press(page, "Something else", "link")
    await page.get_by_label("Goals, as text").fill('[desk]\nmaintain = "desk_lamp.on"')
    await press(page, "Preview")
    await page.get_by_role("button", name="Activate").dblclick()
    await shows(page, "Activated Desk")
    await page.go_back()
    await expect(page.get_by_label("Goals, as text")).to_be_visible()
    await page.go_forward()
    await house.ask("setup", files={"my_goals.toml": '[desk]\nmaintain = "desk_lamp.brightness == 12"'}, activate=True)
    await shows(page, "12 %")
    await house.ask("goals.retire", name="desk")
    await shows(page, "is not an active goal")


async def visit_every_room(page):
    for room, devices in ROOMS.items():
        await press(page, "Home", "link")
        await press(page, room or "Not in a room", "link")
        await expect(page.locator(".tile")).to_have_count(len(devices))
    await press(page, "New bulb", "link")
    await expect(page.get_by_label("Power-on behavior").first).to_be_hidden()
    await page.get_by_text("Settings", exact=True).click()
    await expect(page.get_by_label("Power-on behavior").first).to_be_visible()
    await check_for_flaws(page)


async def follow_the_lists(page, house):
    await press(page, "Devices", "link")
    await page.get_by_label("Tick Coffee").check()
    house.says("Coffee", state="ON")
    await expect(page.get_by_role("switch", name="Coffee")).to_be_checked()
    await house.ask("devices.assign", devices=["dishwasher"], name="Washer")
    await expect(page.get_by_label("Tick Washer")).to_be_visible()
    await expect(page.get_by_label("Tick Coffee")).to_be_checked()
    await press(page, "Goals", "link")
    await house.activate('[mirror_lit]\nmaintain = "mirror.on"')
    await expect(page.locator("#goal-mirror_lit")).to_contain_text("monitoring")
    await house.ask("goals.retire", name="mirror_lit")
    await expect(page.locator("#goal-mirror_lit")).to_have_count(0)


async def follow_every_link(page, routes, reached):
    """Into one page of each route, and back."""
    await check_for_flaws(page)
    for href in await page.locator("a[href^='/']").evaluate_all("(all) => all.map((a) => a.getAttribute('href'))"):
        path = re.split("[?#]", href)[0]
        route = next((it for it in routes if re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", it), path)), path)
        if route in reached:
            continue
        reached.add(route)
        answer = await page.request.get(urljoin(page.url, href))
        assert answer.ok, (page.url, href)
        if answer.headers["content-type"].startswith("text/html"):
            async with page.expect_navigation():
                await page.locator(f'a[href="{href}"]').first.dispatch_event("click")
            await follow_every_link(page, routes, reached)
            await page.go_back()


@pytest.fixture
async def house(tmp_path):
    house = ZigbeeHouse(tmp_path)
    await house.furnish()
    assert len(house.states) == 60
    yield house
    await asyncio.sleep(0)
    await house.close()


@pytest.fixture
async def page(house):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with answering(house.hub, door := Listener(listener, guest_key="key")), phone() as page:
            await page.goto(f"{door.url}/login?key=key")
            yield page


async def test_an_evening(page, house):
    refetched = []
    page.on("request", lambda request: "x-refresh" in request.headers and refetched.append(request.url))
    await dim_and_hand_back(page, house)
    await follow_and_step_a_thermostat(page, house)
    await see_a_lamp_that_does_not_answer(page, house)
    assert refetched == []
    await lose_the_network(page)
    await keep_a_favourite_in_fahrenheit(page, house)
    await approve_one_of_two(page, house)
    await follow_a_goal_and_go_back_after_activate(page, house)
    await visit_every_room(page)
    await follow_the_lists(page, house)


async def test_every_page_is_reached_by_links(page, house):
    await shows(page, "All is well")
    await page.context.set_offline(True)
    await expect(page.get_by_text("All is well")).to_be_hidden()
    await page.context.set_offline(False)
    await house.ask("areas.rename", area="bathroom", name="W" * 60)
    routes = [route.path for each in PAGES for route in each.routes if route.method == "GET"]
    await follow_every_link(page, sorted(routes, key=lambda path: path.count("{")), reached := set())
    assert {each.link.path for each in PAGES if each.link and each.link.shown(house.hub)} <= reached
