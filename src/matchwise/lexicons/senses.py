"""Where DASA's senses come from: OpenHowNet, WordNet, or a file."""

import io
from collections import defaultdict
from contextlib import redirect_stdout
from functools import cache
from typing import Any

from matchwise.errors import MatchwiseError
from matchwise.modeling.lexicon_files import Senses, read_senses

DEFAULT_LEXICONS = {"zh": "hownet", "en": "wordnet"}

# WordNet lists a word's senses from the commonest down, and gives some verbs over fifty.
_SENSES_A_PART_OF_SPEECH = 4


def load_senses(source: str) -> Senses:
    """`source` is `hownet`, `wordnet`, or the path of a lexicon file."""
    loader = {"hownet": _open_hownet, "wordnet": _wordnet}.get(source)
    return loader() if loader else read_senses(source)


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


def _wordnet() -> Senses:
    """Synsets are the senses. Their sememes are their hypernyms and their lexicographer file."""
    from nltk.corpus import wordnet

    try:
        wordnet.ensure_loaded()
    except LookupError as error:
        raise MatchwiseError(
            "English DASA needs WordNet, which is not installed. Run `python -m nltk.downloader wordnet`, set "
            "NLTK_DATA to a folder that holds it, or give a lexicon of your own with --lexicon FILE."
        ) from error

    @cache
    def sememes(synset: Any) -> tuple[str, ...]:
        # Adjectives have no hypernyms, so the head of their cluster stands in.
        broader = (
            synset.hypernyms() + synset.instance_hypernyms() + (synset.similar_tos() if synset.pos() == "s" else [])
        )
        own = [synset.name()] if synset.pos() == "a" and synset.similar_tos() else []
        return (synset.lexname(), *own, *sorted(parent.name() for parent in broader))

    # One pass in file order first: looked up by word, each synset would cost a seek inside a zip file.
    by_offset = {(synset.pos().replace("s", "a"), synset.offset()): synset for synset in wordnet.all_synsets()}
    senses: Senses = defaultdict(list)
    for part in (wordnet.NOUN, wordnet.VERB, wordnet.ADJ, wordnet.ADV):
        forms = {word: [word] for word in wordnet.all_lemma_names(part)}
        for irregular, bases in wordnet._exception_map[part].items():
            forms.setdefault(irregular, []).extend(bases)
        for word, bases in forms.items():
            offsets = [offset for base in bases for offset in wordnet._lemma_pos_offset_map.get(base, {}).get(part, ())]
            senses[word] += [sememes(by_offset[part, offset]) for offset in offsets[:_SENSES_A_PART_OF_SPEECH]]
    return {word: found for word, found in senses.items() if found}
