"""Scenes and house values on Home."""

from tests.hub.web.client import HOSTILE

TEXT = f"""
[house.mode]
choices = ["home", '{HOSTILE}']
[house.comfort]
min = 16
max = 24
unit = "°C"
schedule = [{{ from = "06:30", value = 21 }}, {{ from = "22:30", value = 17 }}]
[house.wake]
default = "06:30"
[house.lit]
is = "lamp.on"
[scene.evening]
set = "lamp.brightness == 30"
"""


async def test_home_sets_scenes_and_values_that_a_file_declares(home, owner):
    editor = await owner.get("/files/ours.toml")
    preview = await owner.post("/files/ours.toml", text=TEXT, mark=editor.value("mark"))
    assert "scene.evening" in preview.text and "No goal changes" not in preview.text
    await owner.activate(preview, "ours.toml")
    assert HOSTILE not in (await owner.get("/")).source
    await owner.post("/scenes", scene="evening")
    assert home.house.devices["lamp"].brightness == 30
    for name, value in ("mode", HOSTILE), ("comfort", "18.5"), ("wake", "07:00"), ("guests", "true"), ("old", "true"):
        await owner.post("/flags", flag=name, value=value)
    await owner.post("/flags", flag="guests", add="true")
    await owner.post("/flags", flag="old", remove="true")
    assert "above the most" in (await owner.post("/flags", flag="comfort", value="30")).text
    expected = {"mode": HOSTILE, "comfort": 18.5, "wake": "07:00", "guests": True, "lit": True}
    assert (await home.ask("flags.list"))["flags"] == expected
