"""The FastAPI app: the routes for pairs, queries and entries, with the other routes, the page and the gate."""

import logging
import sqlite3
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Path, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import AfterValidator, BaseModel, Field, StrictBool, StrictInt
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from matchwise.errors import MatchwiseError
from matchwise.faq.answerer import Reply
from matchwise.faq.bot import FAQ
from matchwise.matcher.explanation import Explanation
from matchwise.results import Prediction
from matchwise.serving.errors import RefusalError, busy, check_count, documented, invalid, response_for
from matchwise.serving.gate import Gate
from matchwise.serving.page.app import mount_page
from matchwise.serving.rerank import AnyText, rerank_routes
from matchwise.serving.review import review_routes
from matchwise.serving.service import Batcher, PairJob, QueryJob, ServerMetrics, Service
from matchwise.storage.disk import DiskFullError
from matchwise.tables.faq.entries import Entry
from matchwise.text.cleaning import clean

logger = logging.getLogger(__name__)

_MOST_CANDIDATES = 100
_MOST_WRITERS = 32
# An id may hold a slash, as Rasa's do.
_ENTRY = "/v1/entries/{id:path}"
# No real FAQ has this phrasing in another entry, so /docs can send it as it stands.
_EXAMPLE_ENTRY = {"questions": ["Is this the example entry?"], "answer": "Yes. Delete it when you are done."}


def _not_blank(text: str) -> str:
    if not clean(text):
        raise ValueError("The text is empty")
    return text


Text = Annotated[AnyText, AfterValidator(_not_blank)]
# The HTTP server bounds the length of a path.
PathId = Annotated[str, AfterValidator(_not_blank), Path(openapi_examples={"example": {"value": "example"}})]


class MatchRequest(BaseModel, extra="forbid"):
    pairs: list[tuple[Text, Text]] = Field(examples=[[["Cancel my order", "Do not cancel my order"]]], fail_fast=True)
    explain: StrictBool = False


class MatchResults(BaseModel):
    results: list[Explanation | Prediction]


class AskRequest(BaseModel, extra="forbid"):
    queries: list[Text] = Field(examples=[["How can I pay?"]], fail_fast=True)
    top_k: StrictInt = Field(3, ge=1, le=_MOST_CANDIDATES)


class AskResults(BaseModel):
    results: list[Reply]


class EntryRequest(BaseModel, extra="forbid", json_schema_extra={"examples": [_EXAMPLE_ENTRY]}):
    """An `id` is allowed, so that what `GET` gives can be sent back. It must be that of the path."""

    id: Text | None = None
    questions: list[Text] = Field(min_length=1, fail_fast=True)
    answer: AnyText | None = None
    fields: dict[str, Any] = Field(default_factory=dict)
    title: AnyText | None = None


def create_app(service: Service, key: str | None, hosts: Iterable[str], max_texts: int, max_queue: int) -> FastAPI:
    handlers = {
        HTTPException: lambda _, error: response_for(error),
        RequestValidationError: lambda _, error: response_for(invalid(error.errors())),
    }
    # FastAPI's own /docs loads its scripts from another host.
    app = FastAPIOffline(title="matchwise", version=version("matchwise"), redoc_url=None, exception_handlers=handlers)
    # The gate checks the key. This gives /docs its Authorize button.
    api = APIRouter(responses=documented(), dependencies=[Depends(HTTPBearer(auto_error=False))] if key else [])
    matching, answering, metrics = service.matching, service.answering, ServerMetrics()
    if matching:
        _add_pair_routes(api, Batcher("pairs", matching.run, max_queue, metrics), max_texts)
    if answering:
        _add_faq_routes(api, answering.faq, Batcher("queries", answering.run, max_queue, metrics), max_texts)

    @api.get("/metrics", response_class=Response)
    async def prometheus() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.head("/health", include_in_schema=False)
    @app.get("/health", responses={503: documented()[503]})
    def health() -> dict[str, str]:
        """200 if requests can be answered. The server takes no connection until its models are loaded."""
        try:
            if answering:
                answering.faq.check_health()
        except MatchwiseError as error:
            # This route needs no key, so only the log names the file.
            logger.error("%s", error)
            raise RefusalError(503, "The FAQ cannot be read. The server's log says why.", "Unhealthy") from error
        return {"status": "ok"}

    async def unknown() -> None:
        lacks = "" if matching else " This server has no matcher. Start it with `matchwise serve MODEL --faq DIR`."
        lacks += "" if answering else " This server has no FAQ. Start it with `matchwise serve --faq DIR`."
        raise RefusalError(404, f"No route has this path and method. /docs lists them.{lacks}")

    app.include_router(api)
    # The page takes every other path, and would answer a mistyped one in its own way.
    for path in ("/v{version:int}/{rest:path}", "/rerank"):
        app.api_route(path, methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False)(unknown)
    mount_page(app, service)
    app.add_middleware(Gate, key=key, hosts=frozenset(map(str.lower, hosts)), seconds=metrics.seconds)
    return app


def _add_pair_routes(api: APIRouter, pairs: Batcher[PairJob], max_texts: int) -> None:
    @api.post("/v1/match")
    async def match(request: MatchRequest) -> MatchResults:
        """Decide whether the two texts of each pair mean the same, and with `explain` say why."""
        check_count(request.pairs, "pairs", max_texts)
        results = await pairs.run([PairJob(pair, request.explain) for pair in request.pairs])
        return MatchResults.model_construct(results=results)

    api.include_router(rerank_routes(pairs, max_texts))


def _add_faq_routes(api: APIRouter, faq: FAQ, queries: Batcher[QueryJob], max_texts: int) -> None:
    writers = 0

    async def write(change: Callable[[], Any], status: int) -> Any:
        """`status` is for a change that the FAQ refuses. A fault of the disk is not the client's, so it is a 500."""
        nonlocal writers
        if writers >= _MOST_WRITERS:
            raise busy()
        writers += 1
        try:
            return await run_in_threadpool(change)
        except MatchwiseError as error:
            if isinstance(error, DiskFullError) or isinstance(error.__cause__, sqlite3.Error | OSError):
                raise RefusalError(500, str(error), "Backend") from error
            await run_in_threadpool(faq.check_health)
            raise RefusalError(status, str(error)) from error
        finally:
            writers -= 1

    @api.post("/v1/ask")
    async def ask(request: AskRequest) -> AskResults:
        """Answer each query from the FAQ, offer entries for it, or say that it is out of scope."""
        check_count(request.queries, "queries", max_texts)
        replies = await queries.run([QueryJob(query, request.top_k) for query in request.queries])
        return AskResults.model_construct(results=replies)

    @api.get(_ENTRY)
    def get_entry(id: PathId) -> Entry:
        if (entry := faq.get(id)) is None:
            raise RefusalError(404, "No entry has this id.")
        return entry

    @api.put(_ENTRY)
    async def put_entry(id: PathId, request: EntryRequest) -> Entry:
        """Add the entry, or put it in the place of the one with this id. It is on the disk when the reply comes."""
        check_count(request.questions, "phrasings", max_texts)
        if request.id not in (None, id):
            raise RefusalError(422, "The id in the body is not that of the path. Leave it out.")
        return await write(lambda: faq.put(dict(request) | {"id": id}), 422)

    @api.delete(_ENTRY, status_code=204)
    async def delete_entry(id: PathId) -> None:
        await write(lambda: faq.remove([id]), 404)

    api.include_router(review_routes(faq, write, max_texts))
