"""The routes of the weekly loop. A query travels in a body, since proxies log paths."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, StrictBool

from matchwise.calibration.thresholds import DEFAULT_TARGET_PRECISION
from matchwise.faq.bot import FAQ
from matchwise.faq.precision import Precision
from matchwise.faq.suggest import Group, SampledAnswer
from matchwise.serving.errors import check_count
from matchwise.serving.rerank import AnyText
from matchwise.tables.faq.marks import Mark

# Runs a slow job in a thread, and answers its refusal with the given status.
Run = Callable[[Callable[[], Any], int], Awaitable[Any]]


class SuggestionResults(BaseModel):
    groups: list[Group]
    sample: list[SampledAnswer]


class MarkRequest(BaseModel, extra="forbid"):
    marks: list[Mark] = Field(examples=[[{"query": "Is it raining?", "verdict": "out_of_scope"}]], fail_fast=True)
    overwrite: StrictBool = False


class MarkResults(BaseModel):
    marks: list[Mark]
    precision: Precision


class UnmarkRequest(BaseModel, extra="forbid"):
    queries: list[AnyText] = Field(examples=[["Is it raining?"]], fail_fast=True)


class CalibrateRequest(BaseModel, extra="forbid"):
    target_precision: float = DEFAULT_TARGET_PRECISION


def review_routes(faq: FAQ, run: Run, max_texts: int) -> APIRouter:
    api = APIRouter()

    @api.get("/v1/suggestions")
    async def suggestions(limit: Annotated[int, Query(ge=1)] = 100) -> SuggestionResults:
        """The largest groups of unanswered queries, and the sampled answers that have no mark yet."""
        groups = await run(faq.suggest, 404)
        return SuggestionResults.model_construct(groups=groups[:limit], sample=groups.sample)

    @api.get("/v1/marks")
    def marks() -> MarkResults:
        """The marks that are in effect, and the precision that the marked sample shows."""
        return MarkResults.model_construct(marks=faq.marks(), precision=faq.precision())

    @api.post("/v1/marks", status_code=204)
    async def mark(request: MarkRequest) -> None:
        """Teach the bot queries, or say that they get a wrong answer or are out of scope: all or none."""
        check_count(request.marks, "marks", max_texts)
        await run(lambda: faq.mark(request.marks, overwrite=request.overwrite), 422)

    @api.post("/v1/unmark", status_code=204)
    async def unmark(request: UnmarkRequest) -> None:
        """Undo the marks of these queries, all or none."""
        check_count(request.queries, "queries", max_texts)
        await run(lambda: faq.unmark(request.queries), 422)

    @api.post("/v1/calibrate")
    async def calibrate(request: CalibrateRequest) -> dict[str, Any]:
        """Set the threshold of `match` from the marked sample."""
        return await run(lambda: faq.calibrate(target_precision=request.target_precision), 422)

    return api
