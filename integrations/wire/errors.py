"""The few ways in which talking to something on the LAN fails. Each text continues a sentence that names it."""

import contextlib
from collections.abc import Iterator

from engine_sdk import ContractError

MAX_TEXT = 200
SHAPE_ERRORS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)
"""What code raises when it reads JSON that has another shape than it expects."""


class LinkError(Exception):
    """The base of these errors. By itself it says that the answer was of no use, and connecting again may help."""

    def __init__(self, text: str, retry_after: float = 0) -> None:
        super().__init__(text)
        self.retry_after = retry_after


class Unreachable(LinkError):
    """Nothing answered at the address."""


class SecretRefused(LinkError):
    """Trying again with the same secret will not help."""


class Untrusted(LinkError):
    """The device's certificate is not one that the hub may rely on."""


class Redirected(LinkError):
    def __init__(self, location: str) -> None:
        super().__init__("redirects elsewhere, which the hub does not follow; give the final address")
        self.location = location


class Moved(LinkError):
    """The device answers only at a newly announced address, and its secret may not go there until the owner agrees."""


class LimitExceeded(LinkError):
    """The device exceeds one of the hub's limits, so trying again will not help."""


class RequestRefused(LinkError):
    """The device understood a request, but did not carry it out."""


@contextlib.contextmanager
def shape_errors_as_link_error() -> Iterator[None]:
    try:
        yield
    except ContractError:
        raise
    except SHAPE_ERRORS as error:
        raise LinkError("sent something that makes no sense") from error


def text_of(value: object, most: int = MAX_TEXT) -> str:
    """A name or message from a device, on one line and fit to store. What is not text is empty."""
    return " ".join(value[:most].encode(errors="replace").decode().split()) if isinstance(value, str) else ""
