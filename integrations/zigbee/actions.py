"""Names for what a remote sends, in words that the hub's remotes understand, such as `on_press` and `up_hold`.

A model that zha knows has triggers, which say what each message means. Any other goes by the standard commands.
"""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

Message: TypeAlias = Mapping[str, Any]
"""A `zha_event`, or the part of one that a trigger asks for."""

SCENES = 0x0005
ON_OFF = 0x0006
LEVEL = 0x0008
COVER = 0x0102
COLOR = 0x0300

_FULL_LEVEL = 254
_MOTIONS = {
    "short_press": "press",
    "short_release": "press_release",
    "long_press": "hold",
    "long_release": "release",
    "initial_switch_press": "",  # a short or a long press follows
    "rotated": "rotate",
    "rotated_slow": "rotate_slow",
    "rotated_fast": "rotate_fast",
    "rotary_knob_started_rotating": "rotate",
    "rotary_knob_continued_rotating": "rotate",
    "rotary_knob_stopped_rotating": "rotate_stop",
    "rotary_knob_stopped_rotating_with_direction": "rotate_stop",
    "turn_on": "on",
    "turn_off": "off",
    "dim_up": "brightness_step_up",
    "dim_down": "brightness_step_down",
    "color_up": "color_temperature_step_up",
    "color_down": "color_temperature_step_down",
}
_KEYS = {"turn_on": "on", "turn_off": "off", "dim_up": "up", "dim_down": "down", "both_buttons": "both"}
_NO_KEY = ("button", "sensor", "rotary_knob", "face_any")
_SWITCHING = {
    (ON_OFF, "on"): "on",
    (ON_OFF, "on_with_recall_global_scene"): "on",
    (ON_OFF, "off"): "off",
    (ON_OFF, "off_with_effect"): "off",
    (ON_OFF, "toggle"): "toggle",
    (LEVEL, "stop"): "brightness_stop",
    (LEVEL, "stop_with_on_off"): "brightness_stop",
    (COLOR, "stop_move_step"): "color_temperature_stop",
    (COVER, "up_open"): "open",
    (COVER, "down_close"): "close",
    (COVER, "stop"): "stop",
}
_USUAL = {
    ON_OFF: ("on", "off", "toggle"),
    LEVEL: (*(f"brightness_{how}_{way}" for how in ("move", "step") for way in ("up", "down")), "brightness_stop"),
    COVER: ("open", "close", "stop"),
}


class Actions:
    """Turns the commands and reports that one remote sends into action names."""

    def __init__(self, triggers: Mapping[tuple[str, str], Message], senders: Mapping[int, list[int]]) -> None:
        """`senders` has, by endpoint, the clusters whose commands are presses."""
        triggers = {key: message for key, message in triggers.items() if key[0] != "device_offline"}
        keys = {str(key) for _, key in triggers}
        named = [(_name(str(motion), str(key), message, keys), message) for (motion, key), message in triggers.items()]
        self._triggers = sorted(named, key=lambda item: -_size(item[1]))
        self._senders = {endpoint: clusters for endpoint, clusters in senders.items() if clusters}
        usual = [
            self._at(endpoint, name)
            for endpoint, clusters in self._senders.items()
            for cluster in clusters
            for name in _USUAL.get(cluster, ())
        ]
        self._level = _FULL_LEVEL // 2
        self.has_triggers = bool(triggers)
        self.known = tuple(dict.fromkeys(filter(None, (name for name, _ in named) if triggers else usual)))

    def name_of(self, message: Message) -> str | None:
        """Return the action's name, or None if the message is no press or repeats the last one."""
        for name, wanted in self._triggers:
            if _fits(wanted, message):
                return name or None
        endpoint = message.get("endpoint_id", 0)
        if message.get("cluster_id") not in self._senders.get(endpoint, ()):
            return None
        standard = self._dialled(message) or _standard(message)
        # Triggers may miss a command. But a remote that speaks in its maker's cluster sends the standard ones as well.
        is_own_word = any(wanted.get("cluster_id") == message["cluster_id"] for _, wanted in self._triggers)
        if self.has_triggers and not is_own_word and standard != "brightness_stop":
            return None
        return standard and self._at(endpoint, standard)

    def name_of_report(self, endpoint: int) -> str | None:
        """Return the action for an "on" report, which some older Aqara keys send instead of a command."""
        is_told = any(wanted.get("command") == "attribute_updated" for _, wanted in self._triggers)
        name = f"button_{endpoint}_press"
        return name if name in self.known and not is_told else None

    def _dialled(self, message: Message) -> str | None:
        """Return the action of a knob that sends a level of its own.

        A click sends one end of the range or the other.
        """
        level = (message.get("params") or {}).get("level")
        if message["cluster_id"] != LEVEL or level is None:
            return None
        before = self._level
        self._level = level
        if level == 0 or (level >= _FULL_LEVEL and before == 0):
            return "on" if level else "off"
        return "brightness_step_up" if level > before or level >= _FULL_LEVEL else "brightness_step_down"

    def _at(self, endpoint: int, name: str) -> str:
        return f"{name}_{endpoint}" if len(self._senders) > 1 else name


def _name(motion: str, key: str, message: Message, keys: set[str]) -> str:
    # An "alt" press is the same press, as the remote sends it in its other mode.
    motion = re.sub(r"^(remote_button|button|device)_(alt_)?", "", _plain(motion))
    motion = _MOTIONS.get(motion, motion.removesuffix("_press"))
    if not motion:
        return ""
    if motion == "press" and key.startswith("dim_") and message.get("command") in ("move", "move_with_on_off"):
        motion = "hold"
    if motion == "release" and key in ("open", "close"):
        return "stop"
    key = _key(key, keys, turns=motion.startswith("rotate"))
    words = [motion, key] if motion.startswith("rotate") else [key, motion]
    return "_".join(filter(None, words))


def _key(key: str, keys: set[str], turns: bool) -> str:
    # zha calls a lone key "turn on" when it is clicked and "dim up" when it is held, yet it has to work both ways.
    is_lone = (key, "turn_off" in keys) == ("turn_on", False) or (key, "dim_down" in keys) == ("dim_up", False)
    if is_lone or key in _NO_KEY or key.startswith(("remote_button_", "device_")):
        return ""
    if key in ("left", "right") and not turns and "dim_down" in keys:
        return f"arrow_{key}"
    return _KEYS.get(key, _plain(key))


def _plain(name: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", name.lower()))


def _standard(message: Message) -> str | None:
    cluster = message["cluster_id"]
    command = message.get("command", "")
    fields = message.get("params") or {}
    how = command.partition("_")[0]
    mode = fields.get(f"{how}_mode")
    if cluster == LEVEL and mode is not None:
        return f"brightness_{how}_{'down' if mode else 'up'}"
    if cluster == COLOR and command.endswith("_color_temp") and mode is not None:
        return f"color_temperature_{how}_{'up' if mode == 1 else 'down'}" if mode else "color_temperature_stop"
    if cluster == SCENES and command == "recall":
        return f"scene_{int(fields.get('scene_id', 0))}"
    return _SWITCHING.get((cluster, command))


def _fits(wanted: object, sent: object) -> bool:
    if isinstance(wanted, Mapping):
        return isinstance(sent, Mapping) and all(key in sent and _fits(part, sent[key]) for key, part in wanted.items())
    if isinstance(wanted, list | tuple):
        return isinstance(sent, list | tuple) and list(wanted) == list(sent)
    return wanted == sent


def _size(wanted: object) -> int:
    """Return how much a trigger asks for. Of two that fit, the one that asks for more is meant."""
    return 1 + sum(map(_size, wanted.values())) if isinstance(wanted, Mapping) else 1
