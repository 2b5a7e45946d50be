"""The cache of keywords and lattices that both collators keep between runs."""

from tiny import tiny_tokenizer

from matchwise import DASACollator, DASATokenizer, DCMatchCollator, KeywordExtractor
from matchwise._modeling.tokenization_dasa import analyser_of


def test_prepared_texts_are_cached_until_the_file_the_extractor_or_the_lexicon_changes(
    encoder_folder, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path))
    caplog.set_level("INFO", "matchwise")

    def keywords(texts, terms):
        extractor = KeywordExtractor("terms", terms=terms)
        DCMatchCollator(tiny_tokenizer(), extractor).prepare(texts)
        return [extractor(text) for text in texts]

    def words(texts, lexicon):
        collator = DASACollator(DASATokenizer.from_encoder(encoder_folder, lexicon=lexicon, segmenters="forward"))
        collator.prepare(texts)
        return [[word[:2] for word in analyser_of(collator.tokenizer).sentence(text).words] for text in texts]

    for _ in range(2):
        assert keywords(["my card", "no"], ["card"]) == [[(3, 7)], []]
        assert words(["南京市"], {"南京": [["地方"]]}) == [[(0, 2), (2, 3)]]
    assert caplog.text.count("read from the cache") == 2
    assert keywords(["my card", "no"], ["my"]) == [[(0, 2)], []]
    assert keywords(["a card", "no"], ["card"]) == [[(2, 6)], []]
    assert words(["南京市"], {"京市": [["地方"]]}) == [[(0, 1), (1, 3)]]

    for path in tmp_path.glob("spans/*.npz"):
        path.write_bytes(path.read_bytes()[:50])
    assert keywords(["my card", "no"], ["card"]) == [[(3, 7)], []]
    (tmp_path / "file").touch()
    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path / "file"))
    assert keywords(["my card"], ["card"]) == [[(3, 7)]] and "is not cached" in caplog.text
