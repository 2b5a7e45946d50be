"""The server's own routes: pairs, queries and entries."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from matchwise.errors import MatchwiseError
from matchwise.serving.errors import RefusalError, busy, documented
from matchwise.serving.queues import Queues
from matchwise.serving.schemas import AskRequest, AskResults, EntryRequest, MatchRequest, MatchResults, PathId
from matchwise.serving.service import PairJob, QueryJob
from matchwise.storage.disk import DiskFullError
from matchwise.tables.faq.entries import Entry, checked_entries

# An id may hold a slash, as Rasa's do.
_ENTRY = "/entries/{id:path}"
_MOST_WRITERS = 32


def scoring_routes(queues: Queues) -> APIRouter:
    router = APIRouter(prefix="/v1", responses=documented(401, 403, 404, 413, 422, 503))

    @router.post("/match")
    async def match(request: MatchRequest) -> MatchResults:
        """Decide whether the two texts of each pair mean the same, and with `explain` say why."""
        queues.limits.check(request.pairs, "pairs")
        results = await queues.match([PairJob(pair, request.explain) for pair in request.pairs])
        return MatchResults.model_construct(results=results)

    @router.post("/ask")
    async def ask(request: AskRequest) -> AskResults:
        """Answer each query from the FAQ, offer entries for it, or say that it is out of scope."""
        queues.limits.check(request.queries, "queries")
        replies = await queues.ask([QueryJob(query, request.top_k) for query in request.queries])
        return AskResults.model_construct(results=replies)

    return router


def entry_routes(queues: Queues) -> APIRouter:
    router = APIRouter(prefix="/v1", responses=documented(401, 403, 404, 413, 422, 503))
    writers = 0

    @contextmanager
    def changing(status: int) -> Iterator[None]:
        """`status` is for a change that the FAQ refuses. A fault of the disk is not the client's."""
        nonlocal writers
        if writers >= _MOST_WRITERS:
            raise busy()
        writers += 1
        try:
            yield
        except MatchwiseError as error:
            if isinstance(error, DiskFullError) or isinstance(error.__cause__, sqlite3.Error | OSError):
                raise RefusalError(500, str(error), "Backend") from error
            raise RefusalError(status, str(error)) from error
        finally:
            writers -= 1

    @router.get(_ENTRY)
    def get_entry(id: PathId) -> Entry:
        if (entry := queues.faq.get(id)) is None:
            raise RefusalError(404, "No entry has this id.")
        return entry

    @router.put(_ENTRY)
    async def put_entry(id: PathId, request: EntryRequest) -> Entry:
        """Add the entry, or put it in the place of the one with this id. It is on the disk when the reply comes."""
        queues.limits.check(request.questions, "phrasings")
        if request.id not in (None, id):
            raise RefusalError(422, "The id in the body is not that of the path. Leave it out.")
        with changing(422):
            entries = checked_entries([dict(request) | {"id": id}])
            await run_in_threadpool(queues.faq.add, entries)
        return entries[0]

    @router.delete(_ENTRY, status_code=204)
    async def delete_entry(id: PathId) -> Response:
        with changing(404):
            await run_in_threadpool(queues.faq.remove, [id])
        return Response(status_code=204)

    return router
