"""An export's tokenizer reads as transformers' does."""

import pickle

import pytest
from tiny import CHINESE_PAIRS, ENGLISH_PAIRS, text_pairs, tiny_tokenizer

from matchwise._modeling.text_bounds import bounded, count_tokens
from matchwise.models.graphs import open_tokenizer

FIRST, SECOND = map(
    list,
    zip(*text_pairs(ENGLISH_PAIRS + CHINESE_PAIRS), ("Order [SEP] é🙂 " * 90, ""), ("?", "pin " * 40), strict=True),
)


@pytest.mark.parametrize("options", [{}, {"truncation_side": "left"}, {"split_special_tokens": True}])
def test_the_tokens_are_the_same(tmp_path, options):
    theirs = tiny_tokenizer(**options)
    # The file keeps the settings of this call.
    theirs(FIRST, padding="max_length", truncation=True, max_length=7)
    theirs.save_pretrained(tmp_path)
    ours = pickle.loads(pickle.dumps(open_tokenizer(tmp_path)))

    for texts in ([FIRST], [FIRST, SECOND], [FIRST[0]]):
        for limit in ({"truncation": True, "max_length": 16}, {"add_special_tokens": False}):
            found, expected = (each(*texts, return_offsets_mapping=True, **limit) for each in (ours, theirs))
            assert found == dict(expected)
            assert [bool(each.overflowing) for each in found.encodings] == [
                bool(each.overflowing) for each in expected.encodings
            ]
    assert bounded(ours, FIRST, 16) == bounded(theirs, FIRST, 16)
    assert count_tokens(ours, FIRST, SECOND) == count_tokens(theirs, FIRST, SECOND)
    assert (ours.unk_token_id, ours.pad_token_id) == (theirs.unk_token_id, theirs.pad_token_id) == (0, 1)
