"""The kinds of argument that several tools take, each with its limit."""

from typing import Annotated

from pydantic import Field

_SPAN = 'How long ago, as "24h" or "7d", or a time in the home\'s zone, as "07:30" or "2026-03-02 07:30".'

Name = Annotated[str, Field(min_length=1, max_length=250)]
Time = Annotated[str, Field(max_length=40, description=_SPAN)]
Words = Annotated[str, Field(max_length=200)]
GoalText = Annotated[str, Field(max_length=8000, description="The TOML text of a goal file. See goal_guide.")]
