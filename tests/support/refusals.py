"""Expecting a refusal by its cause. Match its words only where they are what is tested, or the cause is too coarse."""

import pytest

from hub.errors import Refusal


def refused_with(cause):
    return pytest.raises(Refusal, check=lambda refusal: refusal.cause is cause)
