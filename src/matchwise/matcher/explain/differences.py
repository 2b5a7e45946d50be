"""What every model's explanation has: the differences between the two texts, and a summary in plain words."""

from dataclasses import replace
from itertools import zip_longest

from matchwise.lexicons.differences import Difference, describe, find_differences
from matchwise.matcher.explain.evidence import in_users_text
from matchwise.matcher.explain.explanation import Explanation
from matchwise.matcher.preparing import Preparation
from matchwise.models.unread import Unread
from matchwise.results import Decision
from matchwise.text.cleaning import sameness_key
from matchwise.text.languages import lacks_rules

# Other kinds are also found where a paraphrase has words that the rules do not know to be synonyms.
TELLING_KINDS = ("negation", "number", "opposite", "roles", "name")
_WITH_NOTHING_TO_NAME: dict[Decision, str] = {
    "match": "The texts say the same in other words.",
    "review": "The score leaves it open, and no single difference stands out.",
    "no_match": "The score is low, though no single difference stands out.",
}


def with_differences(plain: Explanation, preparation: Preparation, unread: Unread | None) -> Explanation:
    """`preparation` is the pair's own."""
    if sameness_key(plain.text_a) == sameness_key(plain.text_b):
        return replace(plain, summary="The texts are the same, but for case, spacing or punctuation.")
    differences = find_differences(plain.text_a, plain.text_b)
    if unread:
        lost = _unread_parts(plain, preparation, unread)
        # They stand first, since they limit the decision whatever else is found.
        places = {(part.span_a, part.span_b) for part in lost}
        differences = lost + [found for found in differences if (found.span_a, found.span_b) not in places]
    summary = _summary(plain.decision, differences)
    if lacks_rules(plain.text_a) or lacks_rules(plain.text_b):
        summary += " In this language, only differences in digits are looked for."
    return replace(plain, differences=differences, summary=summary)


def _unread_parts(plain: Explanation, preparation: Preparation, unread: Unread) -> list[Difference]:
    pair = plain.text_a, plain.text_b
    is_swapped = preparation.pair(pair)[0] != preparation.text(plain.text_a)
    sides = zip(pair, unread.spans[:: -1 if is_swapped else 1], strict=True)
    a, b = (in_users_text(preparation, text, spans) for text, spans in sides)
    shared = {span.text for span in a} & {span.text for span in b}
    own = zip_longest(*([span for span in spans if span.text not in shared] for spans in (a, b)))
    return [Difference("unread", *spans) for spans in list(own) or zip_longest(a, b)]


def _summary(decision: Decision, differences: list[Difference]) -> str:
    """It never gives as a reason what the decision went against."""
    if decision != "match":
        return describe(differences) or _WITH_NOTHING_TO_NAME[decision]
    telling = describe([difference for difference in differences if difference.kind in TELLING_KINDS])
    return (
        f"The texts score as a match in spite of a difference. {telling}" if telling else _WITH_NOTHING_TO_NAME["match"]
    )
