from pathlib import Path

import pytest
from runs import ONE_STEP, learnable, stored, write_pairs


@pytest.mark.parametrize(("dc_weight", "warns"), [(0, True), (0.1, False)])
def test_a_view_weight_with_no_view_to_weigh_is_not_ignored_in_silence(train, dc_weight, warns):
    status, _, log = train(f"--train_file pairs.csv {ONE_STEP} --view_weight 1 --dc_weight {dc_weight}")
    assert status == 0 and ("--view_weight is not used" in log) == warns


def test_keywords_can_come_from_a_users_terms_or_columns(train):
    Path("terms.txt").write_text("card\norder\n")
    assert train(f"--train_file pairs.csv {ONE_STEP} --keyword_terms terms.txt")[0] == 0
    assert stored("keyword_extractor.json")["terms"] == ["card", "order"]
    further = "--model_name_or_path run --keyword_share 0.5 --output_dir further"
    assert train(f"--train_file pairs.csv {ONE_STEP} {further}")[0] == 0
    extractor = stored("keyword_extractor.json", "further")
    assert {"name": "terms", "terms": ["card", "order"], "share": 0.5}.items() <= extractor.items()

    rows = [(*row, "reset", "") for row in learnable(20)]
    header = ("text_a", "text_b", "label", "keywords_a", "keywords_b")
    write_pairs("pairs.csv", rows, header)
    status, _, log = train("--train_file pairs.csv --keywords columns --output_dir columns --max_steps 1")
    assert status == 0 and "loss_dc" in log and stored("config.json", "columns")["keyword_extractor"] == "columns"
    write_pairs("pairs.csv", [*rows, ("a", "b", 0, "a", "c")], header)
    assert "line 22, column keywords_b" in train("--train_file pairs.csv --keywords columns --output_dir bad")[2]


def test_a_trained_models_tagger_is_not_used_on_another_language(train):
    assert train(f"--train_file pairs.csv {ONE_STEP}")[0] == 0
    assert "cannot read these Chinese texts" in train("--train_file zh.csv --model_name_or_path run --output_dir zh")[2]


def test_the_views_can_run_on_only_some_steps(train):
    assert train("--train_file pairs.csv --do_train --max_steps 4 --view_interval 3 --logging_steps 1")[0] == 0
    steps = [log for log in stored("trainer_state.json")["log_history"] if "loss_sm" in log]
    assert ["loss_dc" in log for log in steps] == [True, False, False, True]
