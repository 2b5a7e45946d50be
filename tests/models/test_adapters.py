import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny import dcmatch_batch, save_tiny_adapter, tiny_tokenizer
from transformers import AutoModel

from matchwise import MatchwiseError
from matchwise.matcher.loading import load_model


def test_the_merged_model_is_the_trained_one_in_fp32_with_its_own_number_of_layers(base_folder, tmp_path):
    AutoModel.from_pretrained(base_folder).half().save_pretrained(base := tmp_path / "base")
    tiny_tokenizer().save_pretrained(base)
    trained = save_tiny_adapter(tmp_path / "adapter", base, encoder_layers=1)
    (model, tokenizer), batch = load_model(str(tmp_path / "adapter")), dcmatch_batch()
    for name in ("logits", "keyword_logits", "loss"):
        torch.testing.assert_close(model(**batch)[name], trained(**batch)[name], atol=1e-4, rtol=1e-4)
    assert all(weight.requires_grad and weight.dtype == torch.float32 for weight in model.parameters())
    assert len(model.encoder.encoder.layer) == 1 and not any("lora" in name for name in model.state_dict())
    assert tokenizer.model_max_length == model.config.encoder_config.max_position_embeddings


@pytest.mark.parametrize("lost", ["lora_B", "classifier"])
def test_an_adapter_that_lacks_a_weight_is_refused(shipped, lost, tmp_path):
    path = shutil.copytree(shipped["ready-en"] / "model", tmp_path / "adapter") / "adapter_model.safetensors"
    save_file({name: weight for name, weight in load_file(path).items() if lost not in name}, path)
    with pytest.raises(MatchwiseError, match="does not fit"):
        load_model(str(path.parent))


def test_a_matcher_with_no_cross_encoder_has_none_to_give(shipped):
    assert load_model("ready-zh")[0].config.language == "zh"
    with pytest.raises(MatchwiseError, match="has no cross-encoder"):
        load_model("ready-zh-fast")
