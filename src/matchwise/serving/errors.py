"""The server's refusals, in a body that the clients of Cohere and of Text Embeddings Inference can both read."""

import json
import logging
import traceback
from collections.abc import Mapping
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

logger = logging.getLogger(__name__)

ErrorType = Literal["Validation", "Empty", "Overloaded", "Backend"]

# Steps in pydantic's way to a value that are no part of the body. The last two name the protocol of a rerank.
_PROBLEMS_NAMED = 3
_NO_PLACE = ("body", "tei", "cohere")


class Problem(BaseModel):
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


def busy() -> RefusalError:
    return RefusalError(503, "The server is busy. Try again shortly.", "Overloaded", {"Retry-After": "1"})


def response_for(error: HTTPException) -> Response:
    body = {"error": error.detail, "error_type": getattr(error, "kind", "Validation"), "message": error.detail}
    # In ASCII, since a message may quote a name that is not valid Unicode.
    return Response(json.dumps(body), error.status_code, error.headers, "application/json")


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem} for status in statuses}


def failure(error: Exception) -> RefusalError:
    """An error's own message may quote a text, so the log gets only its type and its place."""
    logger.error(
        "A request failed with %s:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
    )
    return RefusalError(500, f"The server failed: {type(error).__name__}: {error}", "Backend")


def invalid(problems: Any, status: int = 422) -> RefusalError:
    """From pydantic's account of a body."""
    named = problems[:_PROBLEMS_NAMED]
    places = [".".join(str(step) for step in one["loc"] if step not in _NO_PLACE)[:200] for one in named]
    if named[0]["type"] == "json_invalid" or not places[0]:
        return RefusalError(status, "The body must be a JSON object, sent with Content-Type: application/json.")
    causes = [one["msg"].removeprefix("Value error, ").rstrip(".") for one in named]
    more = f" There are {len(problems)} problems in all." if len(problems) > len(named) else ""
    return RefusalError(status, " ".join(map("{}: {}.".format, places, causes)) + more)


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return response_for(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        return response_for(invalid(error.errors()))
