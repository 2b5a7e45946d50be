import json
from pathlib import Path

import pytest
from runs import ONE_STEP, learnable, write_pairs
from transformers import AutoTokenizer, TrainingArguments

from matchwise import DCMatchForSequenceClassification, MatchingTrainer


def test_names_stay_text_in_the_card_and_a_users_own_card_is_kept(train):
    names = ["<script>|[a](b)", "{{7*7}}"]
    write_pairs("pairs.csv", [(a, b, names[label]) for a, b, label in learnable(40)])
    assert train(f"--train_file pairs.csv {ONE_STEP} --label_order {' '.join(names)}")[0] == 0
    card = Path("run/README.md").read_text(encoding="utf-8")
    assert "| 0 | &#60;script&#62;&#124;&#91;a&#93;(b) | No match |" in card and "<script" not in card

    Path("own").mkdir()
    Path("own/README.md").write_text("mine")
    assert train(f"--train_file pairs.csv {ONE_STEP} --output_dir own --label_order {' '.join(names)}")[0] == 0
    assert Path("own/README.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("method", "flags"),
    [
        ("dcmatch", "--train_file {0}/pairs.csv --test_file {0}/pairs.csv --keyword_terms {0}/lexicon.txt"),
        ("dasa", "--train_file {0}/zh.csv --lexicon {0}/lexicon.txt --user_lexicon {0}/lexicon.txt"),
    ],
)
def test_a_card_holds_no_path_of_the_machine(train, tmp_path, embedder_folder, method, flags):
    flags = f"{flags.format(tmp_path)} --search_embedder {embedder_folder} --output_dir {tmp_path}/runs/faq"
    assert train(f"{flags} --max_steps 1", method)[0] == 0
    card = Path("runs/faq/README.md").read_text(encoding="utf-8")
    assert 'model_id = "faq"' in card and tmp_path.parent.name not in card
    assert json.loads(Path("runs/faq/config.json").read_bytes())["encoder_config"]["_name_or_path"].count("/") == 1


@pytest.mark.parametrize(
    ("folder", "shown"), [("runs/faq", "runs/faq"), ("{0}/faq", "faq"), ("../{0.name}/faq", "faq")]
)
def test_the_python_trainers_card_names_no_folder_above_the_working_one(train, dcmatch_folder, tmp_path, folder, shown):
    folder = folder.format(tmp_path)
    model = DCMatchForSequenceClassification.from_pretrained(dcmatch_folder)
    tokenizer = AutoTokenizer.from_pretrained(dcmatch_folder)
    MatchingTrainer(model, TrainingArguments(folder), processing_class=tokenizer).create_model_card()
    card = Path(folder, "README.md").read_text(encoding="utf-8")
    assert f'model_id = "{shown}"' in card and tmp_path.parent.name not in card
