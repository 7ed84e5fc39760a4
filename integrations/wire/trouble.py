"""The few ways in which talking to something on the LAN fails. Each text continues a sentence that names it."""

import contextlib
from collections.abc import Iterator

from engine_sdk import ContractError

MAX_TEXT = 200
MISREADINGS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)
"""What comes of taking JSON for a shape that it does not have."""


class Trouble(Exception):
    """It answered, but with nothing of use. Connecting again may help."""

    def __init__(self, text: str, retry_after: float = 0) -> None:
        super().__init__(text)
        self.retry_after = retry_after


class Unreachable(Trouble):
    """Nothing answered."""


class SecretRefused(Trouble):
    """Trying again with the same secret will not help."""


class Untrusted(Trouble):
    """Its certificate is not one that the hub may rely on."""


class Redirected(Trouble):
    def __init__(self, location: str) -> None:
        super().__init__("redirects elsewhere, which the hub does not follow; give the final address")
        self.location = location


class Moved(Trouble):
    """It answers only at an announced address, to which its secret may not go until the owner says so."""


class TooMuch(Trouble):
    """It is past one of the hub's limits, which will not pass by itself."""


class Declined(Trouble):
    """It understood one request, and did not carry it out."""


@contextlib.contextmanager
def making_sense() -> Iterator[None]:
    try:
        yield
    except ContractError:
        raise
    except MISREADINGS as error:
        raise Trouble("sent something that makes no sense") from error


def text_of(value: object, most: int = MAX_TEXT) -> str:
    """A name or message from a device, on one line and fit to store. What is not text is empty."""
    return " ".join(value[:most].encode(errors="replace").decode().split()) if isinstance(value, str) else ""
