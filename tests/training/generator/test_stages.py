import math
import shutil
from itertools import combinations
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from runs import read_jsonl
from safetensors.torch import load_file
from trl import RLOOTrainer

from matchwise.augmentation.llm.client import chat_model_in
from matchwise.training.generator.stages import PolicyTrainer, RankingTrainer, ranking_loss, reward_function


def weights(folder):
    return load_file(Path(folder, "model.safetensors"))


def are_equal(first, second):
    return all(torch.allclose(weight, weights(second)[name], atol=1e-6) for name, weight in weights(first).items())


def equation_15(best_first):
    losses = [-math.log(1 / (1 + math.exp(worse - better))) for better, worse in combinations(best_first, 2)]
    return sum(losses) / math.comb(len(best_first), 2)


def test_each_text_weighs_the_same_in_the_reward_loss_whatever_its_k():
    rewards = torch.randn(13, generator=torch.Generator().manual_seed(0))
    ranks, owners = torch.tensor([*range(4), *reversed(range(9))]), torch.tensor([0] * 4 + [1] * 9)
    expected = (equation_15(rewards[:4].tolist()) + equation_15(rewards[4:].flip(0).tolist())) / 2
    assert ranking_loss(rewards, ranks, owners).item() == pytest.approx(expected)


def test_tied_outputs_are_not_compared():
    loss = ranking_loss(torch.tensor([2.0, 0.0, 1.0]), torch.tensor([1, 2, 2]), torch.zeros(3))
    assert loss.item() == pytest.approx((equation_15([2, 0]) + equation_15([2, 1])) / 2)


def test_a_copy_comes_last_even_where_the_reward_model_likes_it():
    outputs = ["1. How do I pay", "1. How can I pay?", "NONE", "1. Where is it?"]
    reward = reward_function(lambda texts, outputs: [9.0, 1.0, 5.0, -2.0])
    copy, good, nothing, poor = reward(["How do I pay?"] * 4, [[{"content": output}] for output in outputs])
    assert good == 1 and copy == nothing < poor == -2


def test_the_stages_train_on_their_equations_and_augment_takes_the_result(
    tune, matchwise_command, chat_model, dcmatch_folder, monkeypatch
):
    seen = {"reward": [], "policy": []}
    ranking, policy, plain = RankingTrainer.compute_loss, PolicyTrainer.compute_loss, RLOOTrainer.compute_loss

    def ranking_beside_equation(self, model, inputs, **options):
        rows = zip(inputs["input_ids"], inputs["attention_mask"].bool(), strict=True)
        alone = torch.cat([model(input_ids=ids[mask][None]).logits[0] for ids, mask in rows]).detach()
        seen["reward"].append(
            (loss := ranking(self, model, inputs), ranking_loss(alone, inputs["ranks"], inputs["owners"]))
        )
        return loss

    def policy_beside_equation(self, model, inputs, **options):
        likelihoods = []
        for text in pretraining:
            ids = torch.tensor([self.processing_class.encode(f"[SEP] {text}", add_special_tokens=False)])
            likelihoods.append(-model(input_ids=ids, labels=ids).loss.item() * (ids.shape[1] - 1))
        loss = policy(self, model, inputs, **options)
        seen["policy"].append((loss, plain(self, model, inputs) - 0.5 * sum(likelihoods) / 2))
        assert self.beta == 0.2 and constants.HF_HUB_DISABLE_TELEMETRY
        return loss

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(RankingTrainer, "compute_loss", ranking_beside_equation)
    monkeypatch.setattr(PolicyTrainer, "compute_loss", policy_beside_equation)
    pretraining = ["why is it", "where is my parcel and when does it take long"]
    Path("texts.txt").write_text("\n".join(pretraining))
    flags = ["--pretraining_file=texts.txt", "--pretraining_weight=0.5", "--kl_weight=0.2", "--epochs=2"]
    status, out, log = tune(f"--ranker={dcmatch_folder}", *flags)
    assert status == 0 and not out and "Next: matchwise augment pairs.csv --llm run" in log
    for stage in ("reward", "policy"):
        assert len(seen[stage]) > 1
        assert all(loss.item() == pytest.approx(expected.item(), rel=1e-4) for loss, expected in seen[stage])
    assert seen["reward"][-1][0].item() != pytest.approx(math.log(2))

    rankings = read_jsonl("run/rankings.jsonl")
    assert len(rankings) == 16 and all(row["source"].startswith("model-labelled") for row in rankings)
    for copy, *others in (rankings[start : start + 4] for start in range(0, 16, 4)):
        assert copy["output"] == f"1. {copy['text']}" and copy["rank"] >= max(row["rank"] for row in others)
    assert not are_equal(chat_model, "run/supervised") and not are_equal("run/supervised", "run/reinforcement")
    assert chat_model_in("run") == str(Path("run/reinforcement")) and not list(Path("run").glob("*checkpoints"))
    status, _, log = matchwise_command("augment", "pairs.csv", "--llm=run", "--max_sentences=2", "--output=more.csv")
    assert status == 0 and "Calls: " in log and Path("more.csv").exists()


def test_stages_that_run_singly_and_are_stopped_end_as_one_run_does(tune, monkeypatch):
    flags = ["--rankings=rankings.csv", "--save_steps=1", "--reinforcement_learning_rate=0.01"]
    assert tune(*flags, folder="whole")[0] == 0
    for stage in ("supervised", "reward", "reinforcement"):
        with monkeypatch.context() as patch, pytest.raises(InterruptedError):
            patch.setattr("transformers.trainer_callback.CallbackHandler.on_save", stop)
            tune(*flags, f"--stages={stage}")
        Path(f"run/{stage}-checkpoints/checkpoint-2").mkdir()
        status, _, log = tune(*flags, f"--stages={stage}")
        assert f"Resuming from run/{stage}-checkpoints/checkpoint-1" in log and "left half-written" in log
        assert status == 0 and are_equal(f"run/{stage}", f"whole/{stage}")
    assert not are_equal("run/supervised", "run/reinforcement")
    assert tune(*flags)[2].count("is finished already") == 3
    status, _, log = tune(*flags, "--kl_weight=1")
    assert status == 2 and "reinforcement stage with another value of kl_weight" in log
    shutil.rmtree("run/reward")
    status, _, log = tune(*flags, "--stages=reward")
    assert status == 2 and "reinforcement was made from another reward stage" in log
    shutil.rmtree("run/reinforcement")
    shutil.copy("rankings.csv", "run/rankings.jsonl")
    status, _, log = tune("--stages=reward")
    assert status == 2 and "may hold corrections" in log


def stop(*_, **__):
    raise InterruptedError


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--stages=reinforcement", "needs the supervised stage"),
        ("--stages=ppo", "Give any of supervised,reward,reinforcement"),
        ("--pretraining_weight=1", "needs texts"),
        ("--kl_weight=nan", "--kl_weight is nan"),
        ("--rankings=pairs.csv", "no column 'text'"),
        ("--outputs=3", "--outputs"),
        ("--reward_texts=0", "--reward_texts is 0"),
        ("--epochs=0", "--epochs is 0"),
        ("--kl_wieght=1", "did you mean --kl_weight"),
    ],
)
def test_mistakes_are_refused_before_any_training(tune, flag, message):
    status, _, log = tune(flag)
    assert status == 2 and message in log and not Path("run").exists()
