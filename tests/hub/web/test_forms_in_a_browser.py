"""A scene, a remote's key, a schedule and a goal, made on a phone with no text. Every page is reached by its links."""

import pytest
from playwright.async_api import expect

from hub.control.accounts.access import Access
from hub.control.household import presses
from integrations.simulator.remote import Remote
from tests.hub.web.browser import phone, press, shows
from tests.support.mosquitto import until


async def drawn(page):
    await expect(page.locator("#builder[aria-busy]")).to_have_count(0)


async def choose(page, label, option):
    await page.get_by_label(label, exact=True).select_option(label=option)
    await drawn(page)


async def save(page):
    await press(page, "Preview")
    await page.get_by_role("button", name="Save").dblclick()
    await shows(page, "is saved")


async def make_a_scene(page):
    await press(page, "Scenes", "link")
    await press(page, "New scene", "link")
    await choose(page, "Take a room as it is now", "Den")
    await press(page, "Take out Blind")
    await drawn(page)
    await choose(page, "State", "On")
    await page.get_by_label("Brightness").fill("25")
    await page.keyboard.press("Enter")
    await shows(page, "Give it a name")
    await page.get_by_label("Name").fill("Cosy")
    await press(page, "Preview")
    await shows(page, "on, brightness 25 %")
    await page.go_back()
    await expect(page.get_by_label("Brightness")).to_be_visible()
    await save(page)


async def give_it_a_key(page, home, remote):
    await press(page, "More", "link")
    await press(page, "Remotes", "link")
    await press(page, "New remote", "link")
    listeners = len(home.hub.feed.listeners)
    await press(page, "Pick a key by pressing it")
    await shows(page, "Press the key now")
    await until(lambda: len(home.hub.feed.listeners) > listeners)
    remote.press("arrow_left_click")
    await drawn(page)
    await choose(page, "Scene or device", "Cosy")
    await save(page)


async def schedule_a_flag(page):
    await press(page, "More", "link")
    await press(page, "Values and schedules", "link")
    await press(page, "New value", "link")
    await page.get_by_label("Name").fill("Quiet")
    await press(page, "Add a time")
    await page.get_by_label("From").fill("22:00")
    await choose(page, "Value", "On")
    await page.get_by_label("Sunday").uncheck()
    await expect(page.locator(".week")).to_contain_text("On")
    await save(page)


async def edit_a_goal_through_a_lost_network(page):
    await press(page, "Goals", "link")
    await press(page, "Hall", "link")
    await press(page, "Edit", "link")
    await page.get_by_label("Wait first").fill("9m")
    await page.context.set_offline(True)
    await press(page, "Preview")
    await shows(page, "may not have been done")
    await page.context.set_offline(False)
    await save(page)


@pytest.mark.slow
async def test_a_scene_a_key_and_a_goal_by_form(home, door, monkeypatch):
    monkeypatch.setattr(presses, "SETTLE_SECONDS", 0.05)
    remote = Remote(home.house.rooms["den"], "remote")
    async with phone() as page:
        session = {"name": f"engine_session_{door.port}", "value": Access(home.directory).open_session()}
        await page.context.add_cookies([session | {"url": door.url}])
        await page.goto(door.url)
        await press(page, "More", "link")
        await make_a_scene(page)
        await give_it_a_key(page, home, remote)
        await schedule_a_flag(page)
        await edit_a_goal_through_a_lost_network(page)
    remote.press("arrow_left_click")
    await until(lambda: any(getattr(each, "brightness", 0) == 25 for each in home.house.devices.values()))
    assert home.hub.heart.goals["hall"].activation.goal.linger == 540
    [quiet] = (await home.ask("values.list"))["values"]
    assert quiet["schedule"] == [{"from": "22:00", "value": True, "days": ["mon", "tue", "wed", "thu", "fri", "sat"]}]
