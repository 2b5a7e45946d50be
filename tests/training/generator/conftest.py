import pytest
import torch
from runs import write_pairs
from tiny import VOCABULARY, save_livened
from transformers import LlamaConfig, LlamaForCausalLM

TEMPLATE = "{% for message in messages %}{{ message.content }} [SEP] {% endfor %}"
MATCHES = [
    (f"how do i {verb} my {thing}?", f"how can i {verb} the {thing}?", 1)
    for verb in ("reset", "close", "track")
    for thing in ("card", "order")
]


@pytest.fixture(scope="session")
def chat_model(tmp_path_factory):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(VOCABULARY), bos_token_id=None, eos_token_id=3, **sizes)
    folder = tmp_path_factory.mktemp("chat")
    model = LlamaForCausalLM(config)
    # So that its noise is English, which the filters let through.
    model.generation_config.suppress_tokens = [
        VOCABULARY.index("not"),
        *range(VOCABULARY.index("cost"), len(VOCABULARY)),
    ]
    return save_livened(model, folder, chat_template=TEMPLATE, eos_token="[SEP]")


@pytest.fixture
def tune(chat_model, matchwise_command, tmp_path, monkeypatch):
    """Runs the command on a few pairs and short prompts, with two steps in each stage."""
    monkeypatch.chdir(tmp_path)
    write_pairs("pairs.csv", [*MATCHES, ("how do i reset my card?", "where is my parcel?", 0)])
    (tmp_path / "prompts.yaml").write_text("{system: '', examples: {}, stage_1: '{text}', paraphrases: 1, stage_2: []}")
    rows = [(text, output, rank) for text, match, _ in MATCHES[:4] for rank, output in enumerate((match, "a", text), 1)]
    write_pairs("rankings.csv", rows, ("text", "output", "rank"))

    def run(*flags, folder="run"):
        sizes = [f"--{stage}_texts=4" for stage in ("supervised", "reward", "reinforcement")]
        fixed = ["--train_file=pairs.csv", "--prompts=prompts.yaml", "--batch_size=2", f"--output_dir={folder}"]
        return matchwise_command("train", "generator", f"--model_name_or_path={chat_model}", *sizes, *fixed, *flags)

    return run
