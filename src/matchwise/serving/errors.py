"""The server's refusals, in a body that the clients of Cohere and of Text Embeddings Inference can both read."""

import json
import logging
import traceback
from collections.abc import Mapping, Sequence, Sized
from typing import Any, Literal

from fastapi import Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

logger = logging.getLogger(__name__)

ErrorType = Literal["Validation", "Empty", "Overloaded", "Backend", "Unhealthy"]

_PROBLEMS_NAMED = 3
# Steps in pydantic's path to a value that are no part of the body. The last two name the protocol of a rerank.
_NO_PLACE = ("body", "tei", "cohere")


class ErrorBody(BaseModel):
    """`error` and `message` are the same sentence, under each protocol's name for it."""

    error: str
    error_type: ErrorType
    message: str


class RefusalError(HTTPException):
    def __init__(
        self, status: int, message: str, kind: ErrorType = "Validation", headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, message, headers)
        self.kind = kind


def response_for(error: HTTPException) -> Response:
    body = {"error": error.detail, "error_type": getattr(error, "kind", "Validation"), "message": error.detail}
    # In ASCII, since a message may quote a name that is not valid Unicode.
    return Response(json.dumps(body), error.status_code, error.headers, "application/json")


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For OpenAPI: the refusals that any route may give, and these."""
    return {status: {"model": ErrorBody} for status in (401, 403, 404, 413, 422, 503, *statuses)}


def check_count(items: Sized, noun: str, limit: int, status: int = 413) -> None:
    if len(items) > limit:
        message = f"The request has {len(items):,} {noun}, and the limit is {limit:,}. See --max_texts."
        raise RefusalError(status, message)


def busy() -> RefusalError:
    return RefusalError(503, "The server is busy. Try again shortly.", "Overloaded", {"Retry-After": "1"})


def failure(error: Exception) -> RefusalError:
    """An error's message may quote a user's text, so the log gets only its type and its traceback."""
    kind = type(error).__name__
    logger.error("A request failed with %s:\n%s", kind, "".join(traceback.format_tb(error.__traceback__)))
    return RefusalError(500, f"The server failed: {kind}: {error}", "Backend")


def invalid(problems: Sequence[Any]) -> RefusalError:
    """Names the first few of the problems that pydantic found in a body."""
    named = problems[:_PROBLEMS_NAMED]
    places = [".".join(str(step) for step in problem["loc"] if step not in _NO_PLACE)[:200] for problem in named]
    if named[0]["type"] == "json_invalid" or not places[0]:
        return RefusalError(422, "The body must be a JSON object, sent with Content-Type: application/json.")
    causes = [problem["msg"].removeprefix("Value error, ").rstrip(".") for problem in named]
    more = f" There are {len(problems)} problems in all." if len(problems) > len(named) else ""
    return RefusalError(422, " ".join(map("{}: {}.".format, places, causes)) + more)
