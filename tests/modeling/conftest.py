import pytest
from tiny import LEXICON

from matchwise import DASATokenizer


@pytest.fixture(scope="module")
def tokenizer(encoder_folder):
    return DASATokenizer.from_encoder(encoder_folder, lexicon=LEXICON)
