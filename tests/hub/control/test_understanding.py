import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hub.control.authoring.recipes import cookbook
from hub.control.authoring.understanding import quantities
from hub.control.authoring.understanding.cues import cues_by_recipe
from hub.control.authoring.understanding.house import HouseNames, NamedThing, ParsedRequest
from hub.control.authoring.understanding.terms import of_request, vocabulary

HOUR = 3600


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("1,500 W or 1.500 w or 1,5 kW", [("watts", 1500)] * 3),
        ("two thousand three hundred and fifty watts", [("watts", 2350)]),
        ("twenty-one point five °C, 70F", [("degrees", 21.5), ("degrees", 21)]),
        ("three to four hundred lux", [("number", 300), ("lux", 400)]),
        ("1h30m, an hour and a half, 1 hour and 30 mins", [("duration", 5400)] * 3),
        ("a 5-minute wait", [("duration", 300)]),
        ("at ten to seven pm", [("time", 18 * HOUR + 50 * 60)]),
        ("12am, 12 p.m., 24:00", [("time", 0), ("time", 12 * HOUR), ("time", 0)]),
        ("at six forty-five", [("time", 6.75 * HOUR)]),
        ("no one, one of us, someone", []),
        ("one minute", [("duration", 60)]),
    ],
)
def test_quantities_as_people_write_them(text, found):
    assert [(term.quantity.kind, term.quantity.value) for term in of_request(text, []) if term.quantity] == found


def test_a_slip_is_mended_and_a_real_word_is_left_alone():
    words = "kitchne ligth humdity looked dinner heart"
    assert [term.text for term in of_request(words, [])] == ["kitchen", "light", "humidity", "look", "dinner", "heart"]


def test_every_recipe_has_cues_in_known_meanings_and_slots():
    known = {f"#{kind}" for kind in (*quantities.Kind.__args__, "room", "mild")}.union(*vocabulary().phrases.values())
    assert cues_by_recipe().keys() == cookbook().keys()
    for id, cues in cues_by_recipe().items():
        never = " ".join(cues.never).replace("!", "").replace("|", " ").split()
        assert {*cues.meanings, *cues.uses, *never} <= known, id
        assert {*cues.slots, *cues.in_room, *cues.rising, *cues.run} <= cookbook()[id].slots.keys(), id


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["the", "hall", "lamp", "in", "7", "to", "past", "-", "%", "9" * 400]) | st.text(max_size=6)
    )
)
def test_any_text_can_be_read(words):
    house = HouseNames({"hall": NamedThing("hall", "Hall")}, {"lamp": NamedThing("lamp", "💡", "hall")}, {})
    request = ParsedRequest(" ".join(words), house)
    assert all(request.missing())
    assert all(0 <= term.quantity.value < math.inf for term in request.terms if term.quantity)
