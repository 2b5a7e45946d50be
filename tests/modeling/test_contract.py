"""What every model and variant must do."""

import inspect
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from tiny import CHINESE_PAIRS, LEXICON, SIZES, gradients, liven, save_tiny_encoder, text_pairs, tiny_tokenizer
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, TrainingArguments
from transformers.dynamic_module_utils import get_relative_import_files, get_relative_imports

from matchwise import (
    DASACollator,
    DASAConfig,
    DASAForSequenceMatching,
    DASATokenizer,
    DCMatchCollator,
    DCMatchConfig,
    DCMatchForSequenceClassification,
    KeywordExtractor,
    MatchingTrainer,
    MatchwiseError,
)
from matchwise.training.model_card import OLDEST_TRANSFORMERS

DASA_VARIANTS = {
    "dasa": {},
    "no senses": {"use_senses": False},
    "no negators": {"use_negators": False},
    "neither": {"use_senses": False, "use_negators": False},
    "lstm": {"graph": "lstm"},
    "heads and residuals": {"attention_heads": 4, "attention_residual": True},
    "one segmenter": {},
    "own embeddings": {"own_embeddings": True},
}


def build(variant, folder, **settings):
    if variant == "dcmatch":
        collator = DCMatchCollator(tiny_tokenizer(), KeywordExtractor("jieba"))
        return liven(DCMatchForSequenceClassification.from_encoder(folder, **settings)), collator
    segmenters = {"segmenters": ["jieba"]} if variant == "one segmenter" else {}
    tokenizer = DASATokenizer.from_encoder(folder, lexicon=LEXICON, **segmenters)
    sizes = {"width": 16, "sememe_width": 12, "num_sememes": tokenizer.num_sememes}
    model = DASAForSequenceMatching.from_encoder(folder, **sizes, **DASA_VARIANTS[variant], **settings)
    return liven(model), DASACollator(tokenizer)


every_variant = pytest.mark.parametrize("variant", ["dcmatch", *DASA_VARIANTS])
both_methods = pytest.mark.parametrize("variant", ["dcmatch", "dasa"])


@every_variant
def test_every_parameter_gets_a_gradient(variant, encoder_folder):
    model, collator = build(variant, encoder_folder)
    _, found = gradients(model, collator(CHINESE_PAIRS))
    assert [name for name, gradient in found.items() if gradient is None or not gradient.any()] == []
    # DDP also needs them in the graph of a batch with no keyword, sense or negator.
    _, found = gradients(model, collator([{"text_a": "?", "text_b": "!", "label": 0}]))
    assert [name for name, gradient in found.items() if gradient is None or not gradient.isfinite().all()] == []


@every_variant
def test_a_pair_scores_the_same_alone_in_a_batch_and_under_more_padding(variant, encoder_folder):
    model, collator = build(variant, encoder_folder)
    batch = collator(CHINESE_PAIRS)
    together = model.eval()(**batch).logits
    assert together.std(dim=0).min() > 0.01
    alone = torch.cat([model(**collator([row])).logits for row in CHINESE_PAIRS])
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)

    for name in batch.keys() - {"labels", "negator_counts"}:
        batch[name] = torch.cat([batch[name], torch.zeros_like(batch[name][:, :3])], dim=1)
    torch.testing.assert_close(together, model(**batch).logits, atol=1e-4, rtol=0)
    # Training takes the packed path, and dropout is off.
    torch.testing.assert_close(together, model.train()(**batch).logits, atol=1e-4, rtol=0)


@every_variant
def test_a_trained_model_reloads_with_equal_logits(variant, encoder_folder, tmp_path):
    model, collator = build(variant, encoder_folder)
    batch = collator(CHINESE_PAIRS)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    for _ in range(15):
        output, _ = gradients(model, batch)
        optimizer.step()
    assert output.logits.argmax(dim=1).tolist() == batch["labels"].tolist()

    model.save_pretrained(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".py", ".safetensors"}
    stored_format = json.loads((tmp_path / "config.json").read_text())["matchwise_format"]
    assert stored_format == (2 if variant == "own embeddings" else 1)
    for loader in (type(model), AutoModel, AutoModelForSequenceClassification):
        loaded = loader.from_pretrained(tmp_path)
        assert type(loaded) is type(model)
        assert torch.equal(loaded(**batch).logits, model.eval()(**batch).logits)


@pytest.mark.parametrize("variant", ["dcmatch", "dasa", "lstm"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_stays_close(variant, dtype, encoder_folder):
    model, collator = build(variant, encoder_folder)
    batch = collator([*CHINESE_PAIRS, {"text_a": "?", "text_b": "!", "label": 0}])
    expected = model(**batch).loss
    with torch.autocast("cpu", dtype=dtype):
        mixed = model(**batch).loss
    mixed.backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
    assert mixed.item() == pytest.approx(expected.item(), rel=0.1)
    assert model.to(dtype)(**batch).loss.item() == pytest.approx(expected.item(), rel=0.1)


@pytest.fixture
def replicate(monkeypatch):
    """`DataParallel`'s own way to copy a model, with the CPU for each device. A replica has no `parameters()`."""
    module = sys.modules["torch.nn.parallel.replicate"]
    monkeypatch.setattr(module, "_get_device_index", lambda device, optional: device)
    monkeypatch.setattr(
        module,
        "_broadcast_coalesced_reshape",
        lambda tensors, devices, detach: [[tensor.clone() for tensor in tensors] for _ in devices],
    )
    return lambda model: module.replicate(model, [0, 1])


@pytest.mark.parametrize("variant", ["dcmatch", "dasa", "lstm"])
# In double precision BERT takes the packed pass, as it does on a GPU.
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_data_parallel_replicas_give_the_models_own_gradients(variant, dtype, encoder_folder, replicate):
    model, collator = build(variant, encoder_folder)
    model.to(dtype).train()
    batch, before = collator(CHINESE_PAIRS[:4]), torch.get_rng_state()
    halves = [{name: values.chunk(2)[half] for name, values in batch.items()} for half in (0, 1)]
    replicas = replicate(model)
    assert not list(replicas[0].parameters())
    with ThreadPoolExecutor(2) as threads:
        sum(threads.map(lambda replica, half: replica(**half).loss, replicas, halves)).backward()
    found = {name: parameter.grad for name, parameter in model.named_parameters()}
    # Each thread asks whether packing is exact, and the probe borrows the one random generator.
    assert torch.equal(torch.get_rng_state(), before)

    model.zero_grad()
    sum(model(**half).loss for half in halves).backward()
    torch.testing.assert_close(found, {name: parameter.grad for name, parameter in model.named_parameters()})


@pytest.mark.parametrize("kind", SIZES)
@both_methods
def test_any_encoder_survives_a_round_trip(variant, kind, tmp_path):
    model, collator = build(variant, save_tiny_encoder(tmp_path / "encoder", kind))
    batch = collator(CHINESE_PAIRS)
    model.save_pretrained(tmp_path / "model")
    loaded = AutoModel.from_pretrained(tmp_path / "model")
    assert loaded.encoder.config._attn_implementation == model.encoder.config._attn_implementation
    assert torch.equal(loaded(**batch).logits, model.eval()(**batch).logits)


WITHOUT_MATCHWISE = """
import json, sys
sys.modules["matchwise"] = sys.modules["OpenHowNet"] = None
from transformers import AutoModel, AutoTokenizer, pipeline

pairs, results = json.loads(sys.argv[1]), {}
for folder in sys.argv[2:]:
    model = AutoModel.from_pretrained(folder, trust_remote_code=True)
    assert type(model).__module__.startswith("transformers_modules")
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=True)
    inputs = tokenizer([a for a, _ in pairs], [b for _, b in pairs], padding=True, return_tensors="pt")
    results[folder] = [model(**inputs).logits.softmax(-1)[:, 1].tolist()]
    classify = pipeline("text-classification", folder, trust_remote_code=True, top_k=None)
    for batch_size in (1, 3):
        answers = classify([{"text": a, "text_pair": b} for a, b in pairs], batch_size=batch_size)
        results[folder].append([one["score"] for answer in answers for one in answer if one["label"] == "LABEL_1"])
print(json.dumps(results))
"""

ON_THE_OLDEST = f"""
import sys
# Optional there, and the installed one is too new for it.
sys.modules["kernels"] = None
import transformers
assert transformers.__version__ == "{OLDEST_TRANSFORMERS}.0", "the card names another version"
"""


@pytest.mark.parametrize("version", ["installed", pytest.param("oldest", marks=pytest.mark.slow)])
def test_checkpoints_run_where_matchwise_cannot_be_imported(version, encoder_folder, tmp_path, monkeypatch):
    code, folders = WITHOUT_MATCHWISE, {"dcmatch": encoder_folder, "dasa": encoder_folder}
    if version == "oldest":
        oldest = Path(sys.prefix, "oldest-transformers")
        if not oldest.exists():
            pytest.skip("`make test-slow` installs the oldest transformers")
        code = ON_THE_OLDEST + code
        monkeypatch.setenv("PYTHONPATH", str(oldest))
        folders["lstm"] = save_tiny_encoder(tmp_path / "encoder", "xlm-roberta")

    expected = {}
    for variant, folder in folders.items():
        model, collator = build(variant, folder)
        MatchingTrainer(model, TrainingArguments(tmp_path / variant, use_cpu=True), collator).save_model()
        expected[str(tmp_path / variant)] = model.eval()(**collator(CHINESE_PAIRS)).logits.softmax(-1)[:, 1].tolist()

    japanese = DASATokenizer.from_encoder(encoder_folder, lexicon=LEXICON, segmenters=["sudachi-a", "sudachi-c"])
    model = AutoModel.from_pretrained(tmp_path / "dasa")
    for part in (model, japanese):
        part.save_pretrained(tmp_path / "ja")
    expected[str(tmp_path / "ja")] = model(**DASACollator(japanese)(CHINESE_PAIRS)).logits.softmax(-1)[:, 1].tolist()

    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
    pairs = json.dumps(text_pairs(CHINESE_PAIRS))
    command = [sys.executable, "-c", code, pairs, *expected]
    process = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, stdin=subprocess.DEVNULL)
    assert process.returncode == 0, process.stderr
    results = json.loads(process.stdout)
    for folder, probabilities in expected.items():
        assert results[folder] == [pytest.approx(probabilities, abs=1e-5)] * 3


@pytest.mark.parametrize(
    "entry", [DASAConfig, DCMatchConfig, DASAForSequenceMatching, DCMatchForSequenceClassification, DASATokenizer]
)
def test_a_file_that_transformers_loads_imports_directly_every_file_that_it_needs(entry):
    path = inspect.getfile(entry)
    assert set(get_relative_imports(path)) == {Path(needed).stem for needed in get_relative_import_files(path)}


@both_methods
def test_peft_can_wrap_it(variant, encoder_folder):
    from peft import LoraConfig, get_peft_model

    model, collator = build(variant, encoder_folder)
    batch = collator(CHINESE_PAIRS)
    expected = model(**batch).loss
    with pytest.raises(MatchwiseError, match="output_hidden_states"):
        model(**batch, output_hidden_states=True)
    wrapped = get_peft_model(model, LoraConfig(task_type="SEQ_CLS", target_modules=r"encoder\..*\.query"))
    torch.testing.assert_close(wrapped(**batch).loss, expected)


@both_methods
def test_resized_embeddings_reload(variant, encoder_folder, tmp_path):
    model, _ = build(variant, encoder_folder)
    model.resize_token_embeddings(300, mean_resizing=False)
    model.save_pretrained(tmp_path)
    assert AutoModel.from_pretrained(tmp_path).get_input_embeddings().num_embeddings == 300


@both_methods
def test_a_newer_format_is_refused(variant, encoder_folder, tmp_path):
    model, _ = build(variant, encoder_folder)
    model.config.matchwise_format = 4
    model.save_pretrained(tmp_path)
    for loader in (type(model), AutoModel):
        with pytest.raises(MatchwiseError, match="Upgrade matchwise"):
            loader.from_pretrained(tmp_path)


@both_methods
def test_the_wrong_kind_of_checkpoint_is_refused(variant, encoder_folder, tmp_path):
    model, _ = build(variant, encoder_folder)
    model.save_pretrained(tmp_path)
    with pytest.raises(MatchwiseError, match="from_pretrained"):
        type(model).from_encoder(tmp_path)
    with pytest.raises(MatchwiseError, match="from_encoder"):
        type(model).from_pretrained(encoder_folder)
    with pytest.raises(MatchwiseError, match="from_encoder"):
        type(model).from_pretrained(encoder_folder, config=AutoConfig.from_pretrained(encoder_folder))
