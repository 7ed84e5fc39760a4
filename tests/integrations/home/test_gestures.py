"""What the names of actions are taken to mean, in each producer's spelling."""

import pytest

from integrations.home.gestures import gesture_of

MEANINGS = {
    "click on": "on on_press on_l2 press_on input_1_on up_single open turn_on_remote_button_short_press up_open",
    "click off": "off off_press off_row_2 single_down close off_with_effect turn_off_short_press",
    "click toggle": "toggle single 1_single single_left button_2_press press_3 key1 1_initial_press single_push s "
    "remote_button_short_press multi_press_1 button1_single",
    "click up": "up up_press brightness_up_click single_plus volume_up dim_up_short_press button_press_plus_down",
    "click down": "down down_press single_dim dim_down_remote_button_short_press",
    "turn up": "brightness_step_up rotate_right clockwise_rotation dial_rotate_right_fast step_with_on_off "
    "right_device_rotated",
    "turn down": "brightness_step_down_2 rotate_left anti_clockwise_rotation step",
    "turn level": "brightness_move_to_level brightness_move_to_level_2 move_to_level_with_on_off",
    "turn warmer": "color_temperature_step_up",
    "hold up": "brightness_move_up up_hold up_held on_hold hold_plus move_with_on_off dim_up_long_press",
    "hold down": "brightness_move_down_l1 brightness_down_hold off_hold move",
    "hold dim": "hold long 1_hold hold_left long_push 1_long_press single_long remote_button_long_press l",
    "hold nothing": "toggle_hold arrow_left_hold hue_move color_temperature_move",
    "release nothing": "release brightness_stop up_hold_release 1_long_release release_left clear stop_with_on_off "
    "stop_rotating color_temperature_move_stop stop_move_step",
    "release stop": "stop stop_2",
    "click_end toggle": "1_short_release left_press_release",
    "multiple nothing": "double on_double 2_triple double_push quad multi_press_2 5_click_l1 press_twice",
    "click nothing": "arrow_left_click scene_1 recall_2 shake unlock key_lock identify btn_down emergency",
}


@pytest.mark.parametrize("meaning", MEANINGS)
def test_a_name_means_what_its_words_say(meaning):
    found = {name: gesture_of(name) for name in MEANINGS[meaning].split()}
    assert {name: f"{each.motion} {each.intent}" for name, each in found.items()} == dict.fromkeys(found, meaning)


@pytest.mark.parametrize(
    ("button", "names"),
    [
        ("2", "2_single button_2_hold_release on_2 brightness_move_up_2 input_2_toggle button2_single"),
        ("left", "single_left left_press_release"),
        ("", "on up_hold brightness_stop rotate_left"),
    ],
)
def test_the_rest_of_a_name_is_its_button(button, names):
    assert {gesture_of(name).button for name in names.split()} == {button}
