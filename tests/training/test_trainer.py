from collections import Counter

import pytest
import torch
from datasets import Dataset
from tiny import CHINESE_PAIRS, ENGLISH_PAIRS, LEXICON, liven, tiny_tokenizer
from transformers import AutoTokenizer, Trainer, TrainingArguments

from matchwise import (
    DASAForSequenceMatching,
    DASATokenizer,
    DCMatchCollator,
    DCMatchForSequenceClassification,
    KeywordExtractor,
    MatchingTrainer,
    MatchwiseError,
)

PAIRS = Dataset.from_list([row | {"text_a": f"{row['text_a']} {n}"} for n in range(8) for row in ENGLISH_PAIRS])


@pytest.fixture
def arguments(tmp_path):
    defaults = {"num_train_epochs": 1, "save_strategy": "no", "disable_tqdm": True, "use_cpu": True}
    return lambda **given: TrainingArguments(tmp_path, **defaults | given)


@pytest.fixture
def dcmatch(encoder_folder):
    def build(**settings):
        torch.manual_seed(0)
        return liven(DCMatchForSequenceClassification.from_encoder(encoder_folder, **settings))

    return build


def test_raw_pairs_and_a_tokenizer_are_enough(dcmatch, arguments, tmp_path):
    trainer = MatchingTrainer(
        dcmatch(ds_weight=1.0, dc_weight=0.5),
        arguments(logging_steps=2, label_smoothing_factor=0.1),
        train_dataset=PAIRS,
        eval_dataset=PAIRS,
        processing_class=tiny_tokenizer(),
    )
    trainer.train()
    metrics = trainer.evaluate()
    for log, loss in ((trainer.state.log_history[1], "loss"), (metrics, "eval_loss")):
        assert log[loss] == pytest.approx(log[f"{loss}_sm"] + log[f"{loss}_ds"] + 0.5 * log[f"{loss}_dc"], rel=1e-4)
    logits = trainer.predict(PAIRS.remove_columns("label")).predictions
    assert metrics["eval_accuracy"] == (logits.argmax(axis=1) == PAIRS["label"][:]).mean()
    smoothed = torch.nn.functional.cross_entropy(
        torch.tensor(logits), torch.tensor(PAIRS["label"]), label_smoothing=0.1
    )
    assert metrics["eval_loss_sm"] == pytest.approx(smoothed.item(), rel=1e-4)

    trainer.save_model()
    assert (trainer.model.config.keyword_extractor, trainer.model.config.language) == ("pattern", "en")
    assert KeywordExtractor.from_pretrained(tmp_path).name == "pattern"


def test_an_encoder_that_names_no_end_token_trains_without_a_warning(dcmatch, arguments, monkeypatch):
    model, tokenizer, warnings = dcmatch(), tiny_tokenizer(), []
    model.config.encoder_config.eos_token_id, tokenizer.eos_token = None, tokenizer.sep_token
    monkeypatch.setattr("transformers.trainer_utils.logger.warning", warnings.append)
    MatchingTrainer(model, arguments(max_steps=1), train_dataset=PAIRS, processing_class=tokenizer).train()
    assert warnings == [] and model.config.encoder_config.eos_token_id == tokenizer.sep_token_id


def test_only_training_changes_the_keywords_that_the_config_records(dcmatch, arguments):
    model = dcmatch(keyword_extractor="jieba")
    trainer = MatchingTrainer(model, arguments(max_steps=1), DCMatchCollator(tiny_tokenizer(), None), PAIRS, PAIRS)
    before = model.config.to_dict()
    trainer.get_train_dataloader()
    trainer.evaluate()
    assert model.config.to_dict() == before
    trainer.train()
    assert model.config.keyword_extractor is None


@pytest.mark.parametrize("workers", [0, 1])
def test_each_distinct_text_is_tagged_once(dcmatch, arguments, tmp_path, workers):
    def extractor(text):
        with (tmp_path / "tagged").open("a") as file:
            print(text, file=file)
        return [(0, 3)]

    collator = DCMatchCollator(tiny_tokenizer(), extractor)
    settings = arguments(num_train_epochs=2, eval_strategy="epoch", dataloader_num_workers=workers)
    MatchingTrainer(dcmatch(), settings, collator, PAIRS, PAIRS).train()
    assert Counter((tmp_path / "tagged").read_text().splitlines()) == Counter({*PAIRS["text_a"], *PAIRS["text_b"]})


@pytest.mark.parametrize("wrap", [Dataset.to_iterable_dataset, lambda pairs: torch.utils.data.Subset(pairs, range(9))])
def test_any_kind_of_data_set_gets_keywords(dcmatch, arguments, wrap):
    settings = arguments(max_steps=1, logging_steps=1)
    trainer = MatchingTrainer(dcmatch(), settings, train_dataset=wrap(PAIRS), processing_class=tiny_tokenizer())
    trainer.train()
    assert "loss_dc" in trainer.state.log_history[0]


def test_a_saved_model_keeps_its_extractor_and_its_length(dcmatch, arguments, tmp_path):
    collator = DCMatchCollator(tiny_tokenizer(), KeywordExtractor("terms", terms=["card"]), max_length=16)
    trainer = MatchingTrainer(dcmatch(), arguments(max_steps=1), collator, PAIRS)
    trainer.train()
    trainer.save_model()
    model, tokenizer = (
        DCMatchForSequenceClassification.from_pretrained(tmp_path),
        AutoTokenizer.from_pretrained(tmp_path),
    )
    again = MatchingTrainer(model, arguments(), train_dataset=PAIRS, processing_class=tokenizer).data_collator
    assert (again.extractor.terms, again.max_length) == (["card"], 16)
    (tmp_path / "keyword_extractor.json").unlink()
    with pytest.raises(MatchwiseError, match=r"keyword_extractor\.json"):
        MatchingTrainer(model, arguments(), train_dataset=PAIRS, processing_class=tokenizer)


def test_data_that_does_not_fit_the_model_is_refused(dcmatch, arguments, encoder_folder):
    three = Dataset.from_list([ENGLISH_PAIRS[0] | {"label": 2}])
    with pytest.raises(MatchwiseError, match="num_labels"):
        MatchingTrainer(dcmatch(), arguments(), train_dataset=three, processing_class=tiny_tokenizer()).train()
    model, tokenizer = (
        DASAForSequenceMatching.from_encoder(encoder_folder),
        DASATokenizer.from_encoder(encoder_folder, lexicon=LEXICON),
    )
    with pytest.raises(MatchwiseError, match="no word"):
        MatchingTrainer(model, arguments(), train_dataset=PAIRS, processing_class=tokenizer)


def swaps(model, settings):
    """For each epoch, which of the training pairs reached the model swapped."""
    tokenizer, seen = tiny_tokenizer(), []
    model.register_forward_pre_hook(
        lambda module, args, kwargs: seen.extend(kwargs["input_ids"].tolist()) if module.training else None,
        with_kwargs=True,
    )
    trainer = MatchingTrainer(model, settings, train_dataset=PAIRS, processing_class=tokenizer)
    trainer.train()
    rows = {tuple(tokenizer(row["text_b"], row["text_a"])["input_ids"]): n for n, row in enumerate(PAIRS)}
    found = [rows.get(tuple(token for token in ids if token != tokenizer.pad_token_id)) for ids in seen]
    evaluated = next(iter(trainer.get_eval_dataloader(PAIRS)))["input_ids"]
    assert torch.equal(evaluated, trainer.data_collator(PAIRS.to_list()[: len(evaluated)])["input_ids"])
    return [set(found[: len(PAIRS)]) - {None}, set(found[len(PAIRS) :]) - {None}]


def test_swaps_depend_on_the_seed_and_the_epoch_alone(dcmatch, arguments):
    first, second = swaps(dcmatch(), arguments(num_train_epochs=2))
    assert 8 <= len(first) <= 24 and 8 <= len(second) <= 24 and first != second
    elsewhere = {"per_device_train_batch_size": 5, "dataloader_num_workers": 1, "dataloader_persistent_workers": True}
    assert swaps(dcmatch(), arguments(num_train_epochs=2, **elsewhere)) == [first, second]
    assert swaps(dcmatch(), arguments(seed=1))[0] != first


@pytest.mark.parametrize("settings", [{"directed": True}, {"num_labels": 3}], ids=str)
def test_a_directed_model_keeps_the_order(dcmatch, arguments, settings):
    assert swaps(dcmatch(**settings), arguments()) == [set(), set()]


def test_accumulating_equals_one_large_batch(dcmatch, arguments):
    def weights(batch_size, steps):
        settings = arguments(
            per_device_train_batch_size=batch_size,
            gradient_accumulation_steps=steps,
            optim="sgd",
            learning_rate=0.1,
            max_grad_norm=0,
        )
        trainer = MatchingTrainer(dcmatch(), settings, train_dataset=PAIRS, processing_class=tiny_tokenizer())
        trainer.train()
        return trainer.model.state_dict()

    torch.testing.assert_close(weights(4, 4), weights(16, 1), atol=1e-4, rtol=0)


def test_the_stock_trainer_trains_on_encoded_rows(dcmatch, arguments):
    collator = DCMatchCollator(tiny_tokenizer(), KeywordExtractor())
    encoded = PAIRS.map(collator.encode, batched=True)
    stock = Trainer(dcmatch(directed=True), arguments(), collator, encoded).train()
    ours = MatchingTrainer(dcmatch(directed=True), arguments(), collator, PAIRS).train()
    assert stock.training_loss == pytest.approx(ours.training_loss)


def test_dasas_new_layers_learn_faster_than_its_encoder(encoder_folder, arguments):
    model = DASAForSequenceMatching.from_encoder(encoder_folder, width=16, head_lr_multiplier=7)
    trainer = MatchingTrainer(
        model,
        arguments(learning_rate=1e-4, lr_scheduler_type="constant"),
        train_dataset=Dataset.from_list(CHINESE_PAIRS),
        processing_class=DASATokenizer.from_encoder(encoder_folder, lexicon=LEXICON),
    )
    trainer.train()
    rates = {parameter: group["lr"] for group in trainer.optimizer.param_groups for parameter in group["params"]}
    for name, parameter in model.named_parameters():
        assert rates[parameter] == pytest.approx(1e-4 if name.startswith("encoder.") else 7e-4)


def test_the_config_records_every_language_that_the_model_was_trained_on(dcmatch, arguments):
    model, tokenizer = dcmatch(ds_weight=0, dc_weight=0), tiny_tokenizer()
    for pairs, expected in ((PAIRS, ["en"]), (Dataset.from_list(CHINESE_PAIRS), ["en", "zh"])):
        MatchingTrainer(model, arguments(max_steps=1), train_dataset=pairs, processing_class=tokenizer).train()
        assert model.config.languages == expected
