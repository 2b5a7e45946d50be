import pytest
import torch
from sentence_transformers import SentenceTransformer
from tiny import ENGLISH_PAIRS, save_tiny_encoder

from matchwise.models.embedders import Embedder
from matchwise.models.tuning import TrainingLoop, tunable_weights


@pytest.mark.parametrize("kind", ["bert", "roberta", "mpnet"])
def test_tuning_sees_the_vectors_that_the_embedder_gives(kind, tmp_path):
    model = SentenceTransformer(str(save_tiny_encoder(tmp_path / "encoder", kind)), prompts={"sts": "why "})
    model.default_prompt_name = "sts"
    model.save(str(tmp_path / "embedder"))
    model = Embedder.load(str(tmp_path / "embedder")).model
    texts = [row[side] for row in ENGLISH_PAIRS for side in ("text_a", "text_b")]
    loop = TrainingLoop(model, tunable_weights(model), 1, 0.0)
    padded_passes = []
    model[0].register_forward_hook(lambda *_: padded_passes.append(1))
    with loop.training(0, dropout=False):
        found = loop.embed(texts)
    assert found.requires_grad and bool(padded_passes) == (kind == "mpnet")
    torch.testing.assert_close(found, model.encode(texts, convert_to_tensor=True), atol=1e-5, rtol=0)
    alone = Embedder.load(str(tmp_path / "embedder")).encoder.encode(texts[:1])
    torch.testing.assert_close(torch.tensor(alone), found[:1].detach(), atol=1e-5, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_an_embedder_stored_in_half_precision_takes_steps_of_the_rates_size(embedder_folder, tmp_path, dtype):
    SentenceTransformer(str(embedder_folder)).to(dtype).save(str(tmp_path), create_model_card=False)
    model = Embedder.load(str(tmp_path)).model
    before = [weight.detach().clone() for weight in model.parameters()]
    loop = TrainingLoop(model, tunable_weights(model), 4, 1e-4)
    with loop.training(0):
        for _ in range(4):
            loop.step(torch.cosine_similarity(*loop.embed(["reset my pin", "where is my order"]), dim=0))
    moved = max((weight - old).abs().max() for weight, old in zip(model.parameters(), before, strict=True))
    assert 1e-4 < moved < 4e-4
