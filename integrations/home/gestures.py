"""From the name of a remote's action to what it means. It goes by the words in the name, and knows no model."""

import functools
import re

from engine_sdk.remote import Gesture, Intent, Motion


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Names whose words would mislead. zha gives the bare Zigbee command, whose "with on/off" form is the one for up.
_WHOLE_NAMES = {
    "move_with_on_off": "brightness_move_up",
    "move": "brightness_move_down",
    "step_with_on_off": "brightness_step_up",
    "step": "brightness_step_down",
    "stop_with_on_off": "brightness_stop",
    "on_with_timed_off": "on",
    "off_with_effect": "off",
    "up_open": "open",
    "down_close": "close",
    "btn_down": "",
    "btn_up": "release",
    "clear": "release",
    "s": "single",
    "ss": "double",
    "sss": "triple",
    "l": "hold",
}
_CLICK = _words("single click press pressed push short tap once initial")
_MULTIPLE = _words("double triple tripple quadruple quad quintuple penta many twice multi")
_HOLD = _words("hold held long longpress repeat move")
_RELEASE = _words("release released stopped")
_TURN = _words("rotate rotating rotation rotated clockwise counterclockwise anticlockwise")
_SWITCHING = (
    (_words("toggle"), Intent.TOGGLE),
    (_words("on open"), Intent.ON),
    (_words("off close"), Intent.OFF),
)
# In this order, since `dim_up` goes up, and `plus_down` is the plus key going down.
_DIRECTIONS = (
    (_words("plus"), Intent.UP),
    (_words("minus"), Intent.DOWN),
    (_words("up increase"), Intent.UP),
    (_words("down decrease"), Intent.DOWN),
    (_words("bright brighter high"), Intent.UP),
    (_words("dim low"), Intent.DOWN),
)
_LEVEL = _words("brightness volume level position dim slider step move")
_TONE = _words("temperature temp colortemp")
_OTHER_JOBS = _words("color hue saturation arrow track scene recall store config lock unlock to")
_KEY = _words("button btn key input switch")
_SPEEDS = {"step": 0.5, "slow": 1, "fast": 2}
_NO_BUTTON = frozenset().union(
    *(_CLICK, _MULTIPLE, _HOLD, _RELEASE, _TURN, _LEVEL, _TONE, _KEY, _SPEEDS),
    *(words for words, _ in (*_SWITCHING, *_DIRECTIONS)),
    _words("stop color remote turn start started"),
)


@functools.lru_cache(maxsize=1024)
def gesture_of(action: str) -> Gesture:
    if slid := re.fullmatch(r"(?:brightness_)?move_to_level(?:_with_on_off)?(?:_(\w+))?", action):
        return Gesture(Motion.TURN, Intent.LEVEL, slid[1] or "")
    name = _WHOLE_NAMES.get(action, action)
    name = re.sub(r"multi_press_1$", "single", name)  # Matter counts the clicks
    name = re.sub(r"multi_press_\d+$|^[2-9]_click(?=_)", "many", name)
    name = re.sub(r"(?<![a-z])(button|btn|key|input|switch)(?=\d)", r"\1_", name)
    ordered = name.split("_")
    words = frozenset(ordered)
    motion = _motion(words)
    button = "_".join(word for word in ordered if word and word not in _NO_BUTTON)
    if motion is Motion.TURN:
        steps = next((steps for speed, steps in _SPEEDS.items() if speed in words and words & _TURN), 1)
        return Gesture(motion, _turning(words), re.sub(r"_?(left|right|anti|counter)", "", button).strip("_"), steps)
    return Gesture(motion, _intent(words, motion, button), button)


def _motion(words: frozenset[str]) -> Motion:
    if words & _RELEASE:
        return Motion.CLICK_END if words & _CLICK and not words & _HOLD else Motion.RELEASE
    if "stop" in words:
        return Motion.RELEASE
    if words & _TURN:
        return Motion.TURN
    if words & _MULTIPLE:
        return Motion.MULTIPLE
    if words & _HOLD:
        return Motion.HOLD
    return Motion.TURN if "step" in words and words & {"up", "down"} else Motion.CLICK


def _turning(words: frozenset[str]) -> Intent:
    if words & _OTHER_JOBS and not words & _TONE:
        return Intent.NOTHING
    if words & {"left", "anti", "counter", "anticlockwise", "counterclockwise"} and words & _TURN:
        return Intent.DOWN
    if words & {"right", "clockwise"} and words & _TURN:
        return Intent.UP
    return _direction(words)


def _direction(words: frozenset[str]) -> Intent:
    direction = next((intent for known, intent in _DIRECTIONS if words & known), Intent.NOTHING)
    if words & _TONE:  # Zigbee counts in mireds, which rise as the light gets warmer
        return {Intent.UP: Intent.WARMER, Intent.DOWN: Intent.COOLER}.get(direction, Intent.NOTHING)
    return direction


def _intent(words: frozenset[str], motion: Motion, button: str) -> Intent:
    if motion is Motion.RELEASE:
        return Intent.STOP if "stop" in words and not words & (_LEVEL | _TONE | _TURN | _OTHER_JOBS) else Intent.NOTHING
    if words & _TONE:
        return _direction(words)
    if motion is Motion.MULTIPLE or words & _OTHER_JOBS:
        return Intent.NOTHING
    switching = next((intent for known, intent in _SWITCHING if words & known), None)
    direction = _direction(words)
    if motion is Motion.HOLD:
        if switching:
            return {Intent.ON: Intent.UP, Intent.OFF: Intent.DOWN}.get(switching, Intent.NOTHING)
        return Intent.DIM if direction is Intent.NOTHING and "move" not in words else direction
    if switching:
        return switching
    if "single" in words and words & {"up", "down"} and not words & _LEVEL:  # the two halves of a rocker
        return Intent.ON if direction is Intent.UP else Intent.OFF
    if direction is not Intent.NOTHING:
        return direction
    only_names_a_key = words & _KEY and (not button or button.isdigit())
    return Intent.TOGGLE if words & _CLICK or only_names_a_key else Intent.NOTHING
