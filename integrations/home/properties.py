"""Moved to `engine_sdk.properties`."""

from engine_sdk.properties import *  # noqa: F403
