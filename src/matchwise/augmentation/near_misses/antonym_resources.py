"""Antonyms from WordNet and HowNet, for the words of a corpus."""

from collections.abc import Iterable, Iterator

from matchwise.errors import MatchwiseError
from matchwise.lexicons.dictionaries import dictionary_tags
from matchwise.lexicons.senses import WordNet

# The opposites of nouns and adverbs are mostly rare words, or of another sense.
_ENGLISH_TAGS = ("JJ", "VB")
_CHINESE_TAGS = ("a", "v")


def wordnet_antonyms(vocabulary: Iterable[str]) -> Iterator[tuple[str, str]]:
    wordnet, tags = WordNet(), dictionary_tags("en")
    for word in vocabulary:
        if (tag := tags.get(word)) in _ENGLISH_TAGS:
            yield from ((word, antonym) for antonym in wordnet.antonyms(word, tag) if tags.get(antonym) == tag)


def hownet_antonyms(vocabulary: Iterable[str], lexicon: str, relations: str) -> Iterator[tuple[str, str]]:
    """Pairs a word that has one sense, of one sememe, with the name of the opposite sememe, if that is such a word too.

    Any looser reading pairs words that are not opposites, since hundreds of words share a sememe.
    """
    # Imported late: matchwise.modeling brings in torch.
    from matchwise.modeling.lexicon_files import read_senses

    opposites, senses, tags = _opposite_sememes(relations), read_senses(lexicon), dictionary_tags("zh")

    def only_sememe(word: str) -> str | None:
        sememes = {sememe for sense in senses.get(word, ()) for sememe in sense}
        return sememes.pop() if len(sememes) == 1 and len(word) > 1 else None

    for word in vocabulary:
        if tags.get(word) in _CHINESE_TAGS and (sememe := only_sememe(word)):
            for opposite in opposites.get(sememe, ()):
                if only_sememe(opposite) == opposite and tags.get(opposite) == tags[word]:
                    yield word, opposite


def _opposite_sememes(path: str) -> dict[str, list[str]]:
    from matchwise.modeling.lexicon_files import read_lines

    opposites: dict[str, list[str]] = {}
    for _, line in read_lines(path, "file of HowNet relations"):
        # Sememes go by their Chinese names, as in the lexicon.
        match [field.rpartition("|")[2] for field in line.split()]:
            case [sememe, "antonym" | "converse", opposite]:
                opposites.setdefault(sememe, []).append(opposite)
    if not opposites:
        raise MatchwiseError(
            f"{path} holds no antonyms. Give HowNet's relations, in lines like `dried|干 antonym wet|湿`."
        )
    return opposites
