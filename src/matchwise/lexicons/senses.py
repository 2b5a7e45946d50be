"""Where DASA's senses come from: OpenHowNet, WordNet, or a file."""

import io
from contextlib import redirect_stdout

from matchwise.errors import MatchwiseError
from matchwise.lexicons.omw import is_omw_file, read_omw_senses
from matchwise.lexicons.wordnet import WordNet
from matchwise.modeling.lexicon_files import Senses, read_senses
from matchwise.text.languages import LANGUAGES


def default_lexicon(language: str) -> str:
    if (lexicon := LANGUAGES[language].lexicon) is None:
        raise MatchwiseError(
            f"DASA needs a sense lexicon for {LANGUAGES[language].name}. Give the language's tab file of the Open "
            "Multilingual Wordnet, such as wn-data-jpn.tab, with --lexicon FILE; or train with --no_senses."
        )
    return lexicon


def load_senses(source: str) -> Senses:
    """`source` is `hownet`, `wordnet`, or the path of a lexicon file."""
    if source == "wordnet":
        return WordNet("English DASA", "give a lexicon of your own with --lexicon FILE").senses()
    if source == "hownet":
        return _open_hownet()
    return read_omw_senses(source) if is_omw_file(source) else read_senses(source)


def _open_hownet() -> Senses:
    import OpenHowNet

    # It reports on standard output, and without its data it returns a broken object instead of raising.
    with redirect_stdout(io.StringIO()):
        hownet = OpenHowNet.HowNetDict()
    if not getattr(hownet, "zh_map", None):
        raise MatchwiseError(
            "DASA needs a sense lexicon, and OpenHowNet's data is not installed. Get it with `python -c \"import "
            'OpenHowNet; OpenHowNet.download()"`, or give a file with --lexicon FILE: on each line a word, a tab and '
            "its sememes. To do without senses, pass --no_senses --segmenters jieba."
        )
    # A sememe is "English|中文". The files and the vectors know it by the second name.
    return {
        word: [tuple(str(sememe).rpartition("|")[2] for sememe in sense.sememes) for sense in senses]
        for word, senses in hownet.zh_map.items()
    }
