"""Pairing codes as people type them. A slip is caught here, since the server would search for half a minute."""

import re
import unicodedata

from engine_sdk import ContractError

_VERHOEFF_STEP = (1, 5, 7, 6, 2, 8, 3, 0, 9, 4)


def pairing_code(typed: str) -> str:
    """The digits, or the text of the QR code. An error never quotes it."""
    plain = unicodedata.normalize("NFKC", typed).upper()
    # A phone that copies digits may put invisible marks around them.
    text = "".join(
        character for character in plain if not character.isspace() and unicodedata.category(character) != "Cf"
    )
    if text.startswith("MT:"):
        if not re.fullmatch(r"MT:[0-9A-Z.-]{19,252}", text):
            raise ContractError("That is not the whole text of a Matter QR code. Type the digits beside it instead.")
        return text
    digits = re.sub(r"[.\u2010-\u2015\u2212-]", "", text)
    if re.fullmatch(r"[0-9]{8}", digits) or text.startswith("X-HM:"):
        raise ContractError("That looks like a HomeKit code. A Matter code has 11 or 21 digits.")
    if not re.fullmatch(r"[0-9]{11}|[0-9]{21}", digits):
        raise ContractError("A pairing code has 11 or 21 digits, as in 1234-567-8901, or begins with MT:")
    if not _checks_out(digits):
        raise ContractError("One of the digits is wrong, or two are swapped. Compare the code again.")
    return digits


def _checks_out(digits: str) -> bool:
    """Verhoeff's check: the digits stand for the ten symmetries of a pentagon, which together must cancel out."""
    total = 0
    for place, digit in enumerate(map(int, reversed(digits))):
        for _ in range(place % 8):
            digit = _VERHOEFF_STEP[digit]
        turn = (total + digit if total < 5 else total - digit) % 5
        total = turn + 5 * ((total < 5) != (digit < 5))
    return total == 0
