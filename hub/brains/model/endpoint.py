"""One stateless call to an OpenAI-compatible server, for an answer under a JSON Schema."""

import asyncio
import importlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from engine_sdk import artifact_sha256
from hub.brains.model.dialect import Dialect
from hub.errors import Cause, Refusal
from hub.words import duration, printable

MAX_REPLY_BYTES = 256 * 2**10
MAX_LOGGED = 2000
MIN_SECRET_LENGTH = 12

Message = Mapping[str, str]


class ModelUnavailable(Refusal):
    """The server gave no answer of the model's."""

    def __init__(self, why: str, retry_after: float | None = None) -> None:
        super().__init__(Cause.MODEL_FAILED, f"the model's server {why}")
        self.retry_after = retry_after
        """Given if it asks to be left alone."""


class BadAnswer(Refusal):
    """The model answered, with something that cannot be used."""

    def __init__(self, why: str) -> None:
        super().__init__(Cause.MODEL_FAILED, f"the model's answer {printable(why[:300])}")

    @classmethod
    def of(cls, error: ValidationError) -> Self:
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            return cls("is not valid JSON")
        return cls(f"does not fit the schema: {'.'.join(map(str, first['loc'])) or 'all of it'}: {first['msg']}")


@dataclass(frozen=True)
class CallRecord:
    """What is logged of each."""

    model: str
    input_sha256: str
    latency_ms: int
    output: str


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = Field(None, validation_alias=AliasChoices("reasoning_content", "reasoning"))

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else "".join(part.text for part in self.content or ())


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    reasoning_tokens: int | None = Field(
        None, validation_alias=AliasPath("usage", "completion_tokens_details", "reasoning_tokens")
    )

    @property
    def ran_out_thinking(self) -> bool:
        choice = self.choices[0]
        thought = self.reasoning_tokens or choice.message.reasoning or not choice.message.text.strip()
        return choice.finish_reason == "length" and bool(thought)


def message(role: str, content: str) -> Message:
    return {"role": role, "content": content}


def object_schema(properties: Mapping[str, Any]) -> dict[str, Any]:
    """Strict mode takes only closed objects whose every key is required."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def one_of(choices: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(choices)}


def or_null(*schemas: Mapping[str, Any]) -> dict[str, Any]:
    return {"anyOf": [*schemas, {"type": "null"}]} if schemas else {"type": "null"}


@dataclass
class ModelEndpoint:
    """A model on an OpenAI-compatible server, which is asked for answers under a JSON Schema."""

    url: str
    model: str
    key: str | None = field(repr=False)
    timeout: float
    dialect: Dialect = field(default_factory=Dialect)
    """The one in which the server last answered."""

    async def complete(
        self,
        messages: Sequence[Message],
        name: str,
        schema: Mapping[str, Any],
        max_tokens: int,
        log: Callable[[CallRecord], None] = lambda call: None,
    ) -> str:
        """Return the text of the answer, unchecked against the schema. Raises `ModelUnavailable` or `BadAnswer`."""
        loop = asyncio.get_running_loop()
        dialect = self.dialect
        began = loop.time()
        output = "(the call was withdrawn)"
        request: dict[str, Any] = {}
        try:
            async with asyncio.timeout(self.timeout):
                while True:  # which ends, since a dialect has only a few changes and none is undone
                    request = {"model": self.model, "messages": messages, **dialect.options(name, schema, max_tokens)}
                    status, retry_after, body = await self._post(request)
                    if status in (400, 422) and (other := dialect.after(body.decode(errors="replace"))) != dialect:
                        dialect = other
                        continue
                    completion = self._completion(status, retry_after, body)
                    if dialect.thinking_tokens or not completion.ran_out_thinking:
                        break
                    dialect = dialect.with_room_to_think()
            choice = completion.choices[0]
            output = self._without_key(choice.message.refusal or choice.message.text)
        except TimeoutError:
            late = ModelUnavailable(f"did not answer within {duration(self.timeout)}")
            output = f"({late})"
            raise late from None
        except ModelUnavailable as fault:
            output = f"({fault})"
            raise
        finally:
            log(
                CallRecord(
                    self.model, artifact_sha256(request), round((loop.time() - began) * 1000), output[:MAX_LOGGED]
                )
            )
        self.dialect = replace(dialect, strict=True)  # the next schema may be one that strict mode takes
        if choice.message.refusal:
            raise BadAnswer(f"is a refusal: {output}")
        if choice.finish_reason == "length":
            raise BadAnswer(f"was cut off at {max_tokens + dialect.thinking_tokens} tokens")
        return output

    def _completion(self, status: int, retry_after: str, body: bytes) -> _Completion:
        if status == 429:
            seconds = float(retry_after) if retry_after.isdecimal() else 0
            raise ModelUnavailable("has had too many requests (429)", seconds)
        if status in (401, 403):  # what it says of that may quote part of the key
            raise ModelUnavailable(f"did not accept the key ({status})")
        if 300 <= status < 400:
            raise ModelUnavailable("redirects elsewhere; set base_url to the final address")
        if status != 200:
            raise ModelUnavailable(f"answered with status {status}{self._complaint(body)}")
        try:
            return _Completion.model_validate_json(body)
        except ValidationError:
            raise ModelUnavailable("answered with something other than a chat completion; check base_url") from None

    async def _post(self, request: Mapping[str, Any]) -> tuple[int, str, bytes]:
        await asyncio.to_thread(importlib.import_module, "aiohttp")  # the first time, that would hold up every goal
        import aiohttp

        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        body = b""
        try:
            async with aiohttp.request(
                "POST", self.url, json=request, headers=headers, allow_redirects=False, timeout=aiohttp.ClientTimeout()
            ) as reply:
                async for chunk in reply.content.iter_any():
                    if len(body := body + chunk) > MAX_REPLY_BYTES:
                        raise ModelUnavailable(f"sent more than {MAX_REPLY_BYTES // 2**10} KiB")
                return reply.status, reply.headers.get("Retry-After", ""), body
        except aiohttp.ClientSSLError:
            raise ModelUnavailable(
                "cannot be reached securely; check its certificate and this machine's clock"
            ) from None
        except (aiohttp.ClientError, OSError, ValueError):
            raise ModelUnavailable("cannot be reached") from None

    def _complaint(self, body: bytes) -> str:
        try:
            return f": {printable(self._without_key(json.loads(body)['error']['message'])[:200])}"
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return ""

    def _without_key(self, text: str) -> str:
        # A server that wants no key is given any short word, which may well occur in an answer.
        return text.replace(self.key, "[key]") if self.key and len(self.key) >= MIN_SECRET_LENGTH else text
