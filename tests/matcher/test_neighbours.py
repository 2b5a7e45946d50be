import numpy as np
import pytest

from matchwise import Matcher, MatchwiseError
from matchwise.matcher.neighbours import TextIndex
from matchwise.models.embedders import Embedder


class Angles:
    """Embeds the text "37" at 37 degrees, with a length of 5."""

    def __init__(self):
        self.seen = []

    def encode(self, texts):
        self.seen += [text for text in texts if text.isdigit()]
        angles = np.radians([float(text) if text.isdigit() else 0 for text in texts])
        return (5 * np.column_stack([np.cos(angles), np.sin(angles)])).tolist()


def test_additions_and_removals_give_what_a_new_index_would():
    encoder, chance, held = Angles(), np.random.default_rng(0), set()
    index = TextIndex(Embedder(encoder, "angles"))
    assert index.nearest(["1"], 3) == [{}]
    for _ in range(30):
        added, removed = (set(map(str, chance.integers(1, 60, count))) for count in (6, 9))
        encoder.seen.clear()
        index.hold_only((held | added) - removed)
        assert sorted(encoder.seen) == sorted(added - held - removed)
        held = (held | added) - removed
        for queries in (["0"], ["0", "90"]):
            found = index.nearest(queries, 3)[0]
            assert list(found) == sorted(held, key=int)[:3]
            assert list(found.values()) == pytest.approx([np.cos(np.radians(int(text))) for text in found], abs=1e-5)


def test_a_search_embeds_only_the_entries_that_changed(dcmatch_folder):
    matcher, encoder = Matcher.from_pretrained(dcmatch_folder), Angles()

    def nearest(entries):
        return matcher.search(["11"], entries, candidates=1, embedder=encoder)[0].nearest_row

    assert [nearest(["50", "10"]), nearest(["50", "20", "80"]), nearest(["80"])] == [1, 1, 0]
    assert encoder.seen == ["50", "10", "11", "20", "80", "11", "11"]


def test_an_object_can_be_calibrated_with_but_not_saved(dcmatch_folder):
    matcher, encoder = Matcher.from_pretrained(dcmatch_folder), Angles()
    pairs = [(str(a), str(a + gap), int(gap < 9)) for a in range(1, 40) for gap in (2, 80)]
    with pytest.raises(MatchwiseError, match="Save yours to a folder"):
        matcher.calibrate(pairs, embedder=encoder, save_to=dcmatch_folder)
    matcher.calibrate(pairs, embedder=encoder)
    assert [found.decision for found in matcher.predict([("45", "46"), ("45", "130")])] == ["match", "no_match"]


@pytest.mark.parametrize(
    ("embedder", "message"),
    [(3, "an object with encode"), (type("Flat", (), {"encode": lambda self, texts: [1.0]})(), "one vector of finite")],
)
def test_what_is_no_embedder_is_refused(dcmatch_folder, embedder, message):
    with pytest.raises(MatchwiseError, match=message):
        Matcher.from_pretrained(dcmatch_folder).search(["a"], ["b"], embedder=embedder)
