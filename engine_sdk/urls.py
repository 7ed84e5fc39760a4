"""The check of a server's address as an owner types it. The hub and its integrations share this; it is no API."""

import ipaddress
import re
from urllib.parse import SplitResult, urlsplit

from engine_sdk.canonical import ContractError

MAX_LENGTH = 2000
_LOCAL_NAME = re.compile(r"[a-z][a-z0-9-]*|.+\.(local|lan|internal|localhost|home\.arpa)")


def check_url(typed: str, name: str, example: str, *, path: bool = False, login_goes_in: str = "") -> SplitResult:
    """An HTTP or HTTPS address with no login, query or fragment. A refusal calls it `name`, and never quotes it."""
    try:
        url = urlsplit(typed)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or len(typed) > MAX_LENGTH or not typed.isprintable() or re.search(r"[ ?#\\]", typed):
        raise ContractError(f"{name} must be an address such as {example}")
    if "@" in url.netloc:
        advice = f"; that goes in {login_goes_in}" if login_goes_in else ""
        raise ContractError(f"{name} may not hold a login{advice}")
    if not path and url.path.strip("/"):
        raise ContractError(f"{name} has no path; give the address alone, such as {example}")
    return url


def require_https_unless_local(url: SplitResult, name: str) -> None:
    """Raise `ContractError` if a secret sent to this URL would leave the local network unencrypted."""
    host = url.hostname or ""
    try:
        is_local = not ipaddress.ip_address(host).is_global
    except ValueError:
        is_local = bool(_LOCAL_NAME.fullmatch(host.removesuffix(".")))
    if url.scheme != "https" and not is_local:
        raise ContractError(f"{name} must use https, since {host} is not on the local network")


def is_this_machine(url: SplitResult) -> bool:
    try:
        return ipaddress.ip_address(url.hostname or "").is_loopback
    except ValueError:
        return url.hostname == "localhost"
