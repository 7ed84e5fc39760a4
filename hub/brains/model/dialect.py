"""The ways in which OpenAI-compatible servers differ, and what to change when one objects.

The first try is what local servers and most hosted ones take. Some of those ignore `max_completion_tokens` and some
refuse it, so it is sent only to a server that asks for it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

THINKING_TOKENS = 16_000
FEWEST_THINKING_TOKENS = 2_000


@dataclass(frozen=True)
class Dialect:
    """The request options that one OpenAI-compatible server has been found to accept."""

    limit_key: str = "max_tokens"
    takes_temperature: bool = True
    thinking_tokens: int = 0
    """Added to the limit. A reasoning model's thoughts count against it, and can leave nothing for the answer."""
    strict: bool = True
    """Strict mode takes only a part of JSON Schema. The hub checks every answer itself, with or without it."""

    def options(self, name: str, schema: Mapping[str, Any], max_tokens: int) -> dict[str, Any]:
        form = {"name": name, "strict": self.strict, "schema": schema}
        return {
            **({"temperature": 0} if self.takes_temperature else {}),
            self.limit_key: max_tokens + self.thinking_tokens,
            "response_format": {"type": "json_schema", "json_schema": form},
        }

    def with_room_to_think(self) -> Self:
        return replace(self, thinking_tokens=self.thinking_tokens or THINKING_TOKENS)

    def after(self, complaint: str) -> Self:
        """What to try after a 400 or 422 with that body. It is unchanged if nothing can help."""
        complaint = complaint.lower()
        if self.strict and ("schema" in complaint or "strict" in complaint):
            return replace(self, strict=False)
        if self.takes_temperature and "temperature" in complaint:
            return replace(self, takes_temperature=False)
        if any(words in complaint for words in ("too large", "context length", "less than", "at most", "range")):
            smaller = self.thinking_tokens > FEWEST_THINKING_TOKENS
            return replace(self, thinking_tokens=self.thinking_tokens // 2) if smaller else self
        if self.limit_key == "max_tokens" and "max_completion_tokens" in complaint:
            return replace(self.with_room_to_think(), limit_key="max_completion_tokens")
        return self
