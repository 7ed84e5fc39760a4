from dataclasses import replace

import pytest

from tests.support.model import Server


@pytest.fixture
def model(home, door):
    with Server() as server:
        home.hub.settings = replace(home.hub.settings, model={"base_url": server.url, "id": "scripted"})
        yield server


async def test_a_draft_is_shown_and_then_activated_by_the_owner(home, owner, model):
    assert "Say it in words" in (await owner.get("/more")).text
    shown = await owner.post("/ask", request="the lamp in the evening")
    assert '+maintain = "lamp.on"' in shown.text and "May move lamp" in shown.text and "end = 23:00" in shown.text
    assert list(home.hub.heart.goals) == ["hall"]
    fields = {key: shown.value(key).replace("\n", "\r\n") for key in ("name", "file", "text", "mark")}
    assert (await owner.post("/ask/accept", **fields)).path == "/goals/lamp_evening_light"
    assert "lamp_evening_light" in home.hub.heart.goals


async def test_a_failed_draft_keeps_the_words_and_what_the_model_said_stays_text(owner, model):
    model.says({"recipe": "<script>x</script>"})
    shown = await owner.post("/ask", request='a "lamp" until 23:00')
    assert "no valid draft" in shown.text and shown.value("request") == 'a "lamp" until 23:00'
    assert "<script>x" not in shown.source and "Activate" not in shown.text


async def test_a_question_back_is_answered_on_the_page(owner, model):
    shown = await owner.post("/ask", request="automate the hall light")
    assert 'type="radio" name="answer-recipe" value="motion_light"' in shown.source and "Activate" not in shown.text
    shown = await owner.post("/ask", request="automate the hall light", **{"answer-recipe": "motion_light"})
    assert '+when = "hall.occupancy"' in shown.text and not model.requests


async def test_with_no_model_the_page_drafts_and_does_not_speak_of_one(owner):
    assert 'href="/ask"' in (await owner.get("/more")).source
    shown = await owner.post("/ask", request="the lamp in the evening")
    assert '+maintain = "lamp.on"' in shown.text and "model" not in shown.text
