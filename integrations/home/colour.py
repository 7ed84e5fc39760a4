"""Moved to `engine_sdk.colour`."""

from engine_sdk.colour import *  # noqa: F403
