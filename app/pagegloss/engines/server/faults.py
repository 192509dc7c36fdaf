"""What a server's error means. Servers share no codes, so this has to read their words."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from pagegloss.engines.server.endpoint import Endpoint
from pagegloss.errors import (
    EngineError,
    PageglossError,
    RequestError,
    RequeueError,
    TooLongError,
    TransientError,
)

Kind = Literal[
    "key", "model", "quota", "rate", "loading", "overflow", "too long", "image", "refused", "other"
]

BAD_GATEWAY = (502, 504)  # the server behind a proxy may be away
_MESSAGE_CHARACTERS = 300
_LONGEST_WAIT_S = 3600


@dataclass
class Fault(Exception):
    """An error that a server sent: with a status, or inside a 200."""

    status: int
    body: Any
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def details(self) -> dict[str, Any]:
        body = self.body[0] if isinstance(self.body, list) and self.body else self.body  # as Gemini sends it
        error = body.get("error", body) if isinstance(body, dict) else body
        return error if isinstance(error, dict) else {"message": error}

    @property
    def message(self) -> str:
        return " ".join(str(self.details.get("message") or self.details).split())

    @property
    def kind(self) -> Kind:
        def says(pattern: str) -> bool:
            return bool(re.search(pattern, str(self.details), re.IGNORECASE))

        status = self.status
        if status in (401, 403) or (status == 400 and says(r"api.key")):
            return "key"
        if status == 402 or says("insufficient_quota|PerDay") or (self.retry_after or 0) > _LONGEST_WAIT_S:
            return "quota"
        if says("context size has been exceeded|KV cache|memory slot"):
            return "overflow"
        if status == 413 or says(
            "exceed_context|context.length|context size|too (large|long)|token count.*exceeds"
        ):
            return "too long"
        if status == 429 or (status == 503 and (self.retry_after or says("server busy"))):
            return "rate"
        if status == 503 and says("loading"):
            return "loading"
        if says("image input is not supported|not support image|not a multimodal"):
            return "image"
        if (
            status in (404, 405)
            or 300 <= status < 400
            or says("model_not_found|model .{0,200}not (found|exist)")
        ):
            return "model"
        return "refused" if status in (400, 422) else "other"

    @property
    def retry_after(self) -> float | None:
        if delay := re.search(r"retryDelay\W+(\d+\.?\d*)s", str(self.details)):
            return float(delay[1])
        value = self.headers.get("retry-after", "")
        if re.fullmatch(r"\d+\.?\d*", value):
            return float(value)
        with suppress(ValueError):
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
        return None

    def explain(self, endpoint: Endpoint) -> PageglossError:
        said = f"{endpoint.base} answered: {endpoint.masked(self.message)[:_MESSAGE_CHARACTERS].rstrip('.')}."
        provider = endpoint.provider
        match self.kind:
            case "key":
                return EngineError(f"The key was refused. {said}", f"Set {provider}_API_KEY to a valid key.")
            case "model":
                address = ", and that OPENAI_API_BASE is the API's address (it usually ends in /v1)"
                return EngineError(said, f"Check {provider}_MODEL_NAME{address * (provider == 'OPENAI')}.")
            case "quota":
                return EngineError(
                    f"The quota is used up. {said}", "Run the job again once it has been renewed."
                )
            case "loading":
                return RequeueError("Waiting for the server to load its model.", pause_s=0.5)
            case "too long":
                return TooLongError(said, "Give the server a larger context.")
            case "image":
                return RequestError(
                    said, "Start the server with a vision model and --mmproj, or use --read ocr."
                )
            case "refused":
                return RequestError(said, "Run `pagegloss doctor`, and see the server's log.")
        return TransientError(said, "See the server's log, then run the job again.")


class Unreachable(Exception):
    """The connection failed or broke."""
