"""Between the hub's `#rrggbb` at full brightness and the ways that lights speak of colour."""

import colorsys
from collections.abc import Sequence

__all__ = ["CHANNELS", "decode", "encode", "resembles"]

CHANNELS = {"rgb": "rgb", "rgbw": "rgbw", "rgbww": "rgbcw", "hs": "hs", "xy": "xy"}
"""Each colour mode's keys, the most exact mode first."""

# The wide-gamut primaries that Zigbee lights and Home Assistant assume.
_TO_XYZ = ((0.664511, 0.154324, 0.162028), (0.283881, 0.668433, 0.047685), (0.000088, 0.072310, 0.986039))
_FROM_XYZ = ((1.656492, -0.354851, -0.255038), (-0.707196, 1.655397, 0.036152), (0.051713, -0.121364, 1.011530))
_ROUNDING = 12  # of 255, in any channel


def encode(color: str, mode: str) -> tuple[float, ...]:
    channels = bytes.fromhex(color[1:])
    rgb = [channel / max(channels) for channel in channels] if any(channels) else [1.0] * 3
    if mode == "hs":
        hue, saturation, _ = colorsys.rgb_to_hsv(*rgb)
        return round(hue * 360, 3), round(saturation * 100, 3)
    if mode == "xy":
        xyz = _multiply(_TO_XYZ, [((c + 0.055) / 1.055) ** 2.4 if c > 0.04045 else c / 12.92 for c in rgb])
        return round(xyz[0] / sum(xyz), 3), round(xyz[1] / sum(xyz), 3)
    if mode == "rgbw":
        rgb = [*(channel - min(rgb) for channel in rgb), min(rgb)]
    return tuple(round(255 * channel / max(rgb)) for channel in rgb) + ((0, 0) if mode == "rgbww" else ())


def decode(values: Sequence[float], mode: str) -> str | None:
    """Return the colour as `#rrggbb`, or None for black. Raises `ValueError` if the values do not fit the mode."""
    if len(values) < len(CHANNELS[mode]) or not all(0 <= value <= 65535 for value in values):
        raise ValueError(f"the value is not a colour in {mode}")
    if mode == "hs":
        rgb = list(colorsys.hsv_to_rgb(values[0] / 360 % 1, min(values[1] / 100, 1), 1))
    elif mode == "xy":
        linear = _multiply(_FROM_XYZ, (values[0], values[1], 1 - values[0] - values[1])) if values[1] else [0.0]
        linear = [max(c, 0) / (max(linear) or 1) for c in linear]
        rgb = [1.055 * c ** (1 / 2.4) - 0.055 if c > 0.0031308 else 12.92 * c for c in linear]
    else:
        white = max(values[3 : len(CHANNELS[mode])], default=0)
        rgb = [channel + white for channel in values[:3]]
    return "#" + bytes(round(255 * channel / max(rgb)) for channel in rgb).hex() if max(rgb) > 0 else None


def resembles(reported: str, commanded: str, mode: str) -> bool:
    """Whether a light that was sent one colour in this mode could report the other through rounding alone."""
    expected = (decode(encode(commanded, encoding), encoding) or commanded for encoding in (mode, "rgb"))
    return any(_distance(reported, candidate) <= _ROUNDING for candidate in expected)


def _distance(one: str, other: str) -> int:
    return max(abs(a - b) for a, b in zip(bytes.fromhex(one[1:]), bytes.fromhex(other[1:]), strict=True))


def _multiply(matrix: Sequence[Sequence[float]], vector: Sequence[float]) -> list[float]:
    return [sum(a * b for a, b in zip(row, vector, strict=True)) for row in matrix]
