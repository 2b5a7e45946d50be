"""What must not change a score."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from tiny import CHINESE_PAIRS, ENGLISH_PAIRS, text_pairs

from matchwise import Matcher, MatchwiseError
from matchwise.models.torch_classifier import TorchBackend

PAIRS = text_pairs(ENGLISH_PAIRS + CHINESE_PAIRS)


@pytest.fixture(params=["dcmatch_folder", "dasa_folder"])
def folder(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("order", ["canonical", "average"])
def test_a_swap_stray_spaces_and_invisible_characters_change_nothing(folder, order):
    matcher = Matcher.from_pretrained(folder, order=order)
    noisy = [(f"\u200b {b.replace(' ', '  ')}\n", f"{a[0]}\u2060{a[1:]}".replace("密", " 密")) for a, b in PAIRS]
    assert matcher.score(noisy).tolist() == matcher.score(PAIRS).tolist()


def test_the_average_is_that_of_both_orders(folder):
    raw = Matcher.from_pretrained(folder, order="given")
    expected = (raw.score(PAIRS) + raw.score([(b, a) for a, b in PAIRS])) / 2
    assert Matcher.from_pretrained(folder, order="average").score(PAIRS) == pytest.approx(expected, abs=1e-5)


def test_a_batch_scores_like_single_pairs_and_threads_share_a_matcher(folder):
    matcher = Matcher.from_pretrained(folder)
    pairs = [*PAIRS, ("order " * 90, "card")] * 4
    with ThreadPoolExecutor(6) as pool:
        scores = list(pool.map(lambda pair: matcher.explain(*pair).score, pairs))
    assert scores == pytest.approx(matcher.score(pairs), abs=1e-5)


def test_a_repeated_pair_is_scored_once_and_running_out_of_memory_halves_the_batch(dcmatch_folder, monkeypatch):
    expected = Matcher.from_pretrained(dcmatch_folder).score(PAIRS * 3)
    sizes, room, run = [], [2], TorchBackend.run

    def on_a_small_device(self, batch):
        sizes.append(len(batch["input_ids"]))
        if sizes[-1] > room[0]:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return run(self, batch)

    monkeypatch.setattr(TorchBackend, "run", on_a_small_device)
    matcher = Matcher.from_pretrained(dcmatch_folder)
    assert matcher.score(PAIRS * 3) == pytest.approx(expected, abs=1e-5)
    assert sizes[:3] == [8, 4, 2] and sum(size for size in sizes if size <= 2) == len(PAIRS)
    room[0] = len(PAIRS)
    matcher.score(PAIRS)
    assert sizes[-1] == len(PAIRS)
    room[0] = 0
    with pytest.raises(MatchwiseError, match="no memory for one pair"):
        matcher.score(PAIRS)


def test_half_precision_stays_close(folder):
    full, half = (Matcher.from_pretrained(folder, dtype=dtype).score(PAIRS) for dtype in (None, "float16"))
    assert 0 < np.abs(full - half).max() < 0.02


def test_a_matcher_can_be_pickled_and_subclassed(folder):
    matcher = Matcher.from_pretrained(folder)
    assert pickle.loads(pickle.dumps(matcher)).score(PAIRS).tolist() == matcher.score(PAIRS).tolist()

    class Own(Matcher):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.is_ready = True

    assert Own.from_pretrained(folder).is_ready


def test_the_given_order_leaves_an_uncalibrated_models_texts_alone(dasa_folder):
    spaced, joined = Matcher.from_pretrained(dasa_folder, order="given").score(
        [("修 改 密 码", "我"), ("修改密码", "我")]
    )
    assert spaced != joined
