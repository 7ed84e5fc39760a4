"""A key or password from the file that a setting names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from engine_sdk import ContractError

MAX_SECRET_LENGTH = 4096


def read_secret(hub_dir: Path, settings: Mapping[str, Any], key: str, table: str) -> str | None:
    """Read the secret from the file that a setting names, or return None if the setting is absent.

    No error quotes the setting's value, in case the secret itself was put there.
    """
    if key not in settings:
        return None
    try:
        with (hub_dir / settings[key]).open(encoding="utf-8-sig") as file:
            secret: str = file.read(MAX_SECRET_LENGTH + 3).strip("\r\n")
    except OSError as error:
        raise ContractError(f"[{table}] {key} cannot be read: {error.strerror}") from None
    except ValueError:
        raise ContractError(f"[{table}] {key} must name a file saved as UTF-8") from None
    if not secret.strip() or "\n" in secret or len(secret) > MAX_SECRET_LENGTH:
        raise ContractError(f"[{table}] {key} must hold the secret alone, on one line")
    return secret
