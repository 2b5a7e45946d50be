"""Reranking in the protocols of Text Embeddings Inference and of Cohere, each with its own statuses."""

import json
import math
import uuid
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import AfterValidator, BaseModel, Discriminator, Field, Tag
from scipy.special import logit

from matchwise.results import Prediction
from matchwise.serving.errors import RefusalError, check_count, documented
from matchwise.serving.service import Batcher, PairJob
from matchwise.tables.table import MAX_TEXT_CHARACTERS
from matchwise.text.cleaning import clean

_EMPTY_TEXT = Prediction(score=0.0, prediction=0, decision="no_match", truncated=False)
# JSON has no infinity, which is the log-odds of two equal texts.
_LEAST_PROBABILITY = 1e-12
_DOCUMENTS_A_SEARCH_UNIT = 100


def _valid_unicode(value: Any) -> Any:
    json.dumps(value, ensure_ascii=False).encode()
    return value


# A limit on the length also makes pydantic refuse a string that is not valid Unicode.
AnyText = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]


class TEIRequest(BaseModel):
    """The request of Text Embeddings Inference."""

    query: AnyText
    texts: list[Annotated[str, AfterValidator(_valid_unicode)]] = Field(fail_fast=True)
    raw_scores: bool = False
    return_text: bool = False
    truncate: bool | None = None
    truncation_direction: Literal["Right", "right", "Left", "left"] = "Right"


class TEIRank(BaseModel):
    index: int
    score: float
    text: str | None = None


class CohereRequest(BaseModel):
    """Cohere's request, in either version. A long document is cut to the model's length, whatever is asked for."""

    query: AnyText
    documents: list[Annotated[str | dict[str, Any], AfterValidator(_valid_unicode)]] = Field(fail_fast=True)
    top_n: int | None = Field(None, ge=1)
    rank_fields: list[str] | None = Field(None, max_length=100)
    return_documents: bool | None = None


class CohereRank(BaseModel):
    index: int
    relevance_score: float
    document: dict[str, Any] | None = None


class CohereResults(BaseModel):
    id: str
    results: list[CohereRank]
    meta: dict[str, Any]


_Body = Annotated[
    Annotated[TEIRequest, Tag("tei")] | Annotated[CohereRequest, Tag("cohere")],
    Discriminator(lambda body: "cohere" if isinstance(body, dict) and "documents" in body else "tei"),
]


def rerank_routes(pairs: Batcher[PairJob], max_texts: int) -> APIRouter:
    async def rerank(body: _Body, request: Request) -> list[TEIRank] | CohereResults:
        """Order texts by the probability that each means the same as the query. That is not their relevance to it."""
        if isinstance(body, TEIRequest):
            check_count(body.texts, "texts", max_texts, 422)
            return await _as_tei(pairs, body)
        check_count(body.documents, "documents", max_texts)
        return await _as_cohere(pairs, body, "2" if request.url.path.endswith("/v2/rerank") else "1")

    router = APIRouter(responses=documented(400, 424, 429))
    for path in ("/rerank", "/v1/rerank", "/v2/rerank"):
        router.post(path, response_model_exclude_none=True)(rerank)
    return router


async def _as_tei(pairs: Batcher[PairJob], body: TEIRequest) -> list[TEIRank]:
    try:
        ranked = await _ranked(pairs, body.query, body.texts)
    except RefusalError as error:
        error.status_code = {"Overloaded": 429, "Backend": 424}.get(error.kind, error.status_code)
        raise
    if cut := [index for index, found in ranked if found.truncated or len(body.texts[index]) > MAX_TEXT_CHARACTERS]:
        if body.truncate is False:
            raise RefusalError(422, f"Text {min(cut)} and the query are too long for the model. Set `truncate`.")
        if body.truncation_direction.lower() == "left":
            raise RefusalError(422, f"Text {min(cut)} would be truncated, and this server cuts only from the right.")

    def rank(index: int, probability: float) -> TEIRank:
        bounded = min(max(probability, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY)
        score = float(logit(bounded)) if body.raw_scores else probability
        return TEIRank(index=index, score=score, text=body.texts[index] if body.return_text else None)

    return [rank(index, found.score) for index, found in ranked]


async def _as_cohere(pairs: Batcher[PairJob], body: CohereRequest, version: str) -> CohereResults:
    texts = [_text_of(index, document, body.rank_fields or ["text"]) for index, document in enumerate(body.documents)]
    given = [{"text": document} if isinstance(document, str) else document for document in body.documents]
    results = [
        CohereRank(index=index, relevance_score=found.score, document=given[index] if body.return_documents else None)
        for index, found in (await _ranked(pairs, body.query, texts))[: body.top_n]
    ]
    billed = {"search_units": math.ceil(len(texts) / _DOCUMENTS_A_SEARCH_UNIT)}
    meta = {"api_version": {"version": version}, "billed_units": billed}
    return CohereResults(id=str(uuid.uuid4()), results=results, meta=meta)


def _text_of(index: int, document: str | dict[str, Any], fields: list[str]) -> str:
    parts = [document] if isinstance(document, str) else [document.get(field) for field in dict.fromkeys(fields)]
    if not all(isinstance(part, str) for part in parts):
        raise RefusalError(400, f"Document {index} needs a string under `text`, or under each of `rank_fields`.")
    return "\n".join(map(str, parts))


async def _ranked(pairs: Batcher[PairJob], query: str, texts: list[str]) -> list[tuple[int, Prediction]]:
    """The best first. Both protocols truncate a long text, and allow an empty one among others, which scores 0."""
    cut = (text[:MAX_TEXT_CHARACTERS] for text in texts)
    jobs = {index: PairJob((query, text)) for index, text in enumerate(cut) if clean(text)}
    if not jobs or not clean(query):
        raise RefusalError(400, "The query and the list of texts or documents must not be empty.", "Empty")
    found = dict.fromkeys(range(len(texts)), _EMPTY_TEXT)
    found.update(zip(jobs, await pairs.run(list(jobs.values())), strict=True))
    return sorted(found.items(), key=lambda item: -item[1].score)
