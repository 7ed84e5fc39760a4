"""Names and ids as HomeKit wants them."""

import hashlib
import unicodedata
from collections.abc import Container

MAX_NAME_BYTES = 64
FIRST_ID = 100
"""Lower ids have fixed meanings, such as the bridge itself and an accessory's information."""
_ID_COUNT = 2**31 - FIRST_ID


def apple_name(label: str, otherwise: str = "Device") -> str:
    """Letters, digits, spaces and apostrophes, with a letter or digit at each end. The Home app refuses other names."""
    label = unicodedata.normalize("NFC", label[:1000]).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    kept = " "
    for character in label:
        kept += character if _is_allowed(character, after=kept[-1]) else " "
    return shortened(" ".join(kept.split()).lstrip("' ")).rstrip("' ") or otherwise


def _is_allowed(character: str, after: str) -> bool:
    """A mark counts only as part of a letter. Any other is left over from an emoji."""
    kind = unicodedata.category(character)[0]
    if kind == "M":
        return unicodedata.category(after)[0] in "LM" and "VARIATION SELECTOR" not in unicodedata.name(character, "")
    return kind in "LN" or character == "'"


def shortened(text: str) -> str:
    return text.encode(errors="ignore")[:MAX_NAME_BYTES].decode(errors="ignore")


def lasting_id(key: str, taken: Container[int]) -> int:
    """Derive an id from the key. A counter could give one device's id to another after a restore."""
    number = int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()[:8])
    while (id := FIRST_ID + number % _ID_COUNT) in taken:
        number += 1
    return id
