"""Moved to `engine_sdk.units`."""

from engine_sdk.units import *  # noqa: F403
