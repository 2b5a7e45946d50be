import pytest
from tiny import ENGLISH_PAIRS, tiny_tokenizer

from matchwise import DCMatchCollator, KeywordExtractor, MatchwiseError
from matchwise._modeling.text_bounds import count_tokens
from matchwise.data_collators.base import swap_sides
from matchwise.data_collators.dcmatch import locate_keywords


def masked(collator, batch, mask, row=0):
    return collator.tokenizer.convert_ids_to_tokens(batch["input_ids"][row][batch[mask][row].bool()])


@pytest.mark.parametrize("padding_side", ["right", "left"])
def test_the_masks_split_the_texts_tokens(padding_side):
    collator = DCMatchCollator(tiny_tokenizer(padding_side=padding_side), KeywordExtractor())
    batch = collator([{"text_a": "why cancel 42?", "text_b": "is my card 修", "label": 1}, ENGLISH_PAIRS[1]])
    assert masked(collator, batch, "keyword_mask") == ["cancel", "4", "##2", "card", "修"]
    assert masked(collator, batch, "intent_mask") == ["why", "?", "is", "my"]
    assert (batch["attention_mask"] - batch["keyword_mask"] - batch["intent_mask"]).sum(dim=1).tolist() == [3, 3]
    assert batch["labels"].tolist() == [1, 0]


def test_truncation_cuts_the_masks_with_the_tokens():
    collator = DCMatchCollator(tiny_tokenizer(), KeywordExtractor(), max_length=7)
    batch = collator([{"text_a": "card 12345", "text_b": "my order is long"}])
    assert masked(collator, batch, "keyword_mask") == ["card", "1", "order"]
    assert "labels" not in batch
    assert count_tokens(collator.tokenizer, ["card 12345"], ["my order is long"]) == [13]


def test_keyword_columns_stand_in_for_an_extractor_and_follow_a_swap():
    collator = DCMatchCollator(tiny_tokenizer(), None)
    row = {"text_a": "reset my pin", "text_b": "close account", "keywords_a": "PIN; reset", "keywords_b": ["close"]}
    assert masked(collator, collator([row]), "keyword_mask") == ["reset", "pin", "close"]
    assert masked(collator, collator([swap_sides(row)]), "keyword_mask") == ["close", "reset", "pin"]
    with pytest.raises(MatchwiseError, match="'card' does not occur"):
        collator([row | {"keywords_b": "card"}])


def test_mistakes_name_their_fix():
    collator = DCMatchCollator(tiny_tokenizer(), None)
    with pytest.raises(MatchwiseError, match="MatchingTrainer"):
        collator([{"label": 1}])
    with pytest.raises(MatchwiseError, match="1 of the 2 pairs"):
        collator([ENGLISH_PAIRS[0], ENGLISH_PAIRS[1] | {"label": None}])


@pytest.mark.parametrize(("cell", "spans"), [(15, ((7, 9),)), (float("nan"), ()), (None, ()), ([15], ((7, 9),))])
def test_a_keyword_cell_need_not_be_a_string(cell, spans):
    assert locate_keywords("iPhone 15", cell) == spans
