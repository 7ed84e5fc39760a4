"""What people expect of a remote's plainest actions, and a trial of those on a simulated lamp.

The patterns are written apart from the product's own reading of the names, so that each checks the other.
"""

import re
from asyncio import sleep

_OTHER = r"double|triple|quad|quint|many|release|stop|color|hue|saturation|config|lock|level|arrow|volume|\*"
_EXPECTED = (
    ("brighter", r"brightness_(move_|step_)?up|^up(_press|_hold|_held)?$|(rotat\w+_right|^clockwise)|single_plus"),
    ("darker", r"brightness_(move_|step_)?down|^down(_press|_hold|_held)?$|(rotat\w+_left|anti_clock)|single_minus"),
    (None, r"hold|long|held"),
    ("toggles", r"(^|_)toggle(_|$)"),
    ("on", r"(^|_)on(_|$)|up_single|single_up"),
    ("off", r"(^|_)off(_|$)|down_single|single_(\w+_)?down"),
    ("brighter", r"single_bright|up_press"),
    ("darker", r"single_dim|down_press"),
    ("toggles", r"(^|_)single(_|$)|^(left|right|button_\d)_press$|short_press$|initial_press$|^press(_\d)?$"),
)


def expected_of(action):
    if re.search(_OTHER, action):
        return None
    return next((outcome for outcome, pattern in _EXPECTED if re.search(pattern, action)), None)


async def failures(actions, press, lamp):
    """Each usual action is tried on a lamp that is off and on one at half. A release follows it, if there is one."""
    failed = []
    for action in filter(expected_of, actions):
        endings = (f"{action}_release", action.replace("initial_press", "short_release"))
        ending = [each for each in endings if each in actions and each != action]
        results = []
        for on in False, True:
            lamp.by_hand(on=True, brightness=50)
            lamp.by_hand(on=on)
            await sleep(1)
            for each in action, *ending:
                press(each)
                await sleep(0.2)
            await sleep(20)  # past the hold's end, and past any echo of it
            results.append(lamp.brightness if lamp.on else 0)
        from_off, from_half = results
        works = {
            "on": from_off > 0 and from_half == 50,
            "off": results == [0, 0],
            "toggles": from_off > 0 and from_half == 0,
            "brighter": from_off > 0 and from_half > 50,
            "darker": from_off == 0 and 0 < from_half < 50,
        }
        if not works[expected_of(action)]:
            failed.append((action, expected_of(action), results))
    return failed
