from pathlib import Path

import pytest
import torch
from runs import METHODS, ONE_STEP, learnable
from safetensors.torch import load_file

from matchwise import Matcher, MatchingTrainer


@pytest.mark.parametrize(("method", "flags"), METHODS)
def test_lora_adapts_the_encoder_trains_the_rest_in_full_and_is_merged(train, method, flags, monkeypatch):
    assert train(f"{flags} {ONE_STEP} --learning_rate 0 --output_dir start", method)[0] == 0
    trainers, save = [], MatchingTrainer.save_state
    monkeypatch.setattr(MatchingTrainer, "save_state", lambda self: trainers.append(self) or save(self))
    assert train(f"{flags} --lora_rank 2 --learning_rate 1e-2 --num_train_epochs 2 --calibrate false", method)[0] == 0

    before, after = load_file("start/model.safetensors"), load_file("run/model.safetensors")
    assert before.keys() == after.keys()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    query = "encoder.encoder.layer.0.attention.self.query.weight"
    assert torch.linalg.matrix_rank(after[query] - before[query], atol=1e-5) == 2
    assert not [name for name in changed if name.startswith("encoder.") and ("embeddings" in name or "bias" in name)]
    unused = "matcher.cosines.negation"  # These pairs have no negator.
    assert [name for name in before if not name.startswith("encoder.") and name not in changed] in ([], [unused])

    pairs = [row[:2] for row in learnable(4, "zh")]
    unmerged = Matcher(trainers[0].model, trainers[0].processing_class).score(pairs)
    assert Matcher.from_pretrained("run", calibrated=False).score(pairs) == pytest.approx(unmerged, abs=1e-4)
    (checkpoint,) = Path("run").glob("checkpoint-*")
    assert (
        "only for resuming"
        in train(f"--train_file zh.csv --model_name_or_path {checkpoint} --output_dir on", method)[2]
    )
