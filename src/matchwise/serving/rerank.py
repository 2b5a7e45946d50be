"""Reranking in the protocols of Text Embeddings Inference and of Cohere, each with its own statuses."""

import uuid
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Discriminator, Field, Tag, TypeAdapter, ValidationError
from scipy.special import logit

from matchwise.results import Prediction
from matchwise.serving.errors import RefusalError, documented, invalid
from matchwise.serving.queues import Queues
from matchwise.serving.schemas import AnyText
from matchwise.serving.service import PairJob
from matchwise.text.cleaning import clean

_NOTHING_SAID = Prediction(score=0.0, prediction=0, decision="no_match", truncated=False)
# JSON has no infinity, which is the log-odds of two equal texts.
_LEAST_PROBABILITY = 1e-12
_TEXT = TypeAdapter(AnyText)


class TextsRequest(BaseModel):
    """That of Text Embeddings Inference."""

    query: AnyText
    texts: list[AnyText] = Field(fail_fast=True)
    raw_scores: bool = False
    return_text: bool = False
    truncate: bool | None = None
    truncation_direction: Literal["Right", "right", "Left", "left"] = "Right"


class DocumentsRequest(BaseModel):
    """That of Cohere, in either version. Its `model` and its settings for long documents have no effect."""

    query: AnyText
    documents: list[AnyText | dict[str, Any]] = Field(fail_fast=True)
    top_n: int | None = Field(None, ge=1)
    rank_fields: list[str] | None = Field(None, max_length=100)
    return_documents: bool | None = None


class Rank(BaseModel):
    index: int
    score: float
    text: str | None = None


class RankedDocument(BaseModel):
    index: int
    relevance_score: float
    document: dict[str, str] | None = None


class RankedDocuments(BaseModel):
    id: str
    results: list[RankedDocument]
    meta: dict[str, Any]


def _protocol(body: Any) -> str:
    return "cohere" if isinstance(body, dict) and "documents" in body else "tei"


_Body = Annotated[
    Annotated[TextsRequest, Tag("tei")] | Annotated[DocumentsRequest, Tag("cohere")], Discriminator(_protocol)
]


def rerank_routes(queues: Queues) -> APIRouter:
    router = APIRouter(responses=documented(400, 401, 403, 404, 413, 422, 424, 429, 503))

    async def rerank(body: _Body, request: Request) -> list[Rank] | RankedDocuments:
        """Order texts by the probability that each means the same as the query. That is not their relevance to it."""
        if isinstance(body, TextsRequest):
            return await _rank_texts(queues, body)
        return await _rank_documents(queues, body, "2" if request.url.path.endswith("/v2/rerank") else "1")

    for path in ("/rerank", "/v1/rerank", "/v2/rerank"):
        router.post(path, response_model_exclude_none=True)(rerank)
    return router


async def _rank_texts(queues: Queues, body: TextsRequest) -> list[Rank]:
    queues.limits.check(body.texts, "texts")
    try:
        ranked = await _ranked(queues, body.query, body.texts)
    except RefusalError as error:
        error.status_code = {"Overloaded": 429, "Backend": 424}.get(error.kind, error.status_code)
        raise
    if cut := [index for index, found in ranked if found.truncated]:
        if body.truncate is False:
            raise RefusalError(413, f"Text {min(cut)} and the query are too long for the model. Set `truncate`.")
        if body.truncation_direction.lower() == "left":
            raise RefusalError(422, f"Text {min(cut)} would be truncated, and this server cuts only from the right.")

    def score(probability: float) -> float:
        bounded = min(max(probability, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY)
        return float(logit(bounded)) if body.raw_scores else probability

    shown: Sequence[str | None] = body.texts if body.return_text else [None] * len(body.texts)
    return [Rank(index=index, score=score(found.score), text=shown[index]) for index, found in ranked]


async def _rank_documents(queues: Queues, body: DocumentsRequest, version: str) -> RankedDocuments:
    queues.limits.check(body.documents, "documents")
    texts = [_text_of(index, document, body.rank_fields or ["text"]) for index, document in enumerate(body.documents)]
    results = [
        RankedDocument(
            index=index, relevance_score=found.score, document={"text": texts[index]} if body.return_documents else None
        )
        for index, found in (await _ranked(queues, body.query, texts))[: body.top_n]
    ]
    return RankedDocuments(id=str(uuid.uuid4()), results=results, meta={"api_version": {"version": version}})


def _text_of(index: int, document: str | dict[str, Any], fields: list[str]) -> str:
    if isinstance(document, str):
        return document
    parts = [document.get(field) for field in dict.fromkeys(fields)]
    if not all(isinstance(part, str) for part in parts):
        raise RefusalError(400, f"Document {index} needs a string under `text`, or under each of `rank_fields`.")
    try:
        return _TEXT.validate_python("\n".join(map(str, parts)))
    except ValidationError as error:
        raise invalid([problem | {"loc": ("documents", index)} for problem in error.errors()], 400) from error


async def _ranked(queues: Queues, query: str, texts: list[str]) -> list[tuple[int, Any]]:
    """The best first. Both protocols allow an empty text among others, and it scores 0."""
    said = [index for index, text in enumerate(texts) if clean(text)]
    if not said or not clean(query):
        raise RefusalError(400, "The query and the list of texts or documents must not be empty.", "Empty")
    found = dict(zip(said, await queues.match([PairJob((query, texts[index])) for index in said]), strict=True))
    return sorted(
        ((index, found.get(index, _NOTHING_SAID)) for index in range(len(texts))), key=lambda own: -own[1].score
    )
