"""The bodies of the server's own routes."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool, StrictInt

from matchwise.faq.results import Reply
from matchwise.matcher.explain.explanation import Explanation
from matchwise.results import Prediction
from matchwise.tables.formats.limits import MAX_TEXT_CHARACTERS
from matchwise.text.cleaning import clean

_MOST_CANDIDATES = 100


def _not_blank(text: str) -> str:
    if not clean(text):
        raise ValueError("The text is empty")
    return text


# A limit on the length also makes pydantic refuse a string that is not valid Unicode.
AnyText = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS)]
Text = Annotated[AnyText, AfterValidator(_not_blank)]
# The HTTP server bounds the length of a path.
PathId = Annotated[str, AfterValidator(_not_blank)]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class MatchRequest(_Request):
    pairs: list[tuple[Text, Text]] = Field(examples=[[["Cancel my order", "Do not cancel my order"]]], fail_fast=True)
    explain: StrictBool = False


class MatchResults(BaseModel):
    results: list[Explanation | Prediction]


class AskRequest(_Request):
    queries: list[Text] = Field(examples=[["How can I pay?"]], fail_fast=True)
    top_k: StrictInt = Field(3, ge=1, le=_MOST_CANDIDATES)


class AskResults(BaseModel):
    results: list[Reply]


class EntryRequest(_Request):
    """An `id` here must be that of the path, so that what `GET` gives can be sent back."""

    id: Text | None = None
    questions: list[Text] = Field(min_length=1, examples=[["How can I pay?"]], fail_fast=True)
    answer: AnyText | None = None
    fields: dict[str, Any] = Field(default_factory=dict)
    title: AnyText | None = None
