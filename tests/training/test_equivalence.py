"""Ways of training that must end with the same weights.

They are compared under SGD with no clipping, since AdamW would hide a gradient of the wrong size.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from runs import ROOT, largest_difference, learnable, stored, write_pairs

from matchwise import Matcher, MatchingTrainer

CONFIGS = ROOT / "run_scripts" / "configs"
SCRIPTS = {"dcmatch": "run_glue_dcmatch.py", "dasa": "run_dasa.py"}
WITHOUT_DROPOUT = {
    "dcmatch": "--classifier_dropout 0",
    "dasa": "--lexicon lexicon.txt --dropout 0 --embedding_dropout 0 --head_lr_multiplier 1.5",
}
SGD = "--optim sgd --learning_rate 0.1 --max_grad_norm 0 --warmup_steps 0 --lr_scheduler_type constant"
TOLERANCE = 1e-4
# DeepSpeed looks for ninja on the path.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


@pytest.fixture(params=SCRIPTS)
def method(request):
    return request.param


@pytest.fixture
def flags(trained, method, steady_encoder):
    """Trains on one process with batches of 16 into `one`, and gives the flags that all the runs share."""
    language = "zh" if method == "dasa" else "en"
    # With pairs that have no keyword or no sense, on which a process might take a branch of its own.
    write_pairs("train.csv", [*learnable(40, language), *((f"why {'?' * n}", "how", n % 2) for n in range(8))])
    write_pairs("dev.csv", learnable(9, language, start=100))
    files = "--train_file train.csv --validation_file dev.csv --test_file dev.csv --search_embedder none"
    shared = f"--model_name_or_path {steady_encoder} {files} --num_train_epochs 1 {SGD} {WITHOUT_DROPOUT[method]}"
    trained(f"one process, {method}", f"{shared} --per_device_train_batch_size 16", method)
    Path("run").rename("one")
    return shared


def launch(launcher_flags, method, flags, **environment):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = ROOT / "run_scripts" / SCRIPTS[method]
    command = f"-m accelerate.commands.launch {launcher_flags} --main_process_port {port} {script} {flags}"
    environment |= {"PATH": PATH, "GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(
        [sys.executable, *command.split()], env=os.environ | environment, capture_output=True, text=True, timeout=900
    )


def assert_like_one_process(process):
    assert process.returncode == 0, process.stderr
    assert "Processes: 2" in process.stderr and process.stdout.count('"test_accuracy"') == 1
    assert largest_difference("one", "two") < TOLERANCE
    one, two = stored("all_results.json", "one"), stored("all_results.json", "two")
    assert two["eval_accuracy"] == one["eval_accuracy"]
    pairs = [row[:2] for row in learnable(4)]
    assert Matcher.from_pretrained("two").score(pairs) == pytest.approx(
        Matcher.from_pretrained("one").score(pairs), abs=1e-3
    )


@pytest.mark.parametrize(
    "way",
    [
        "--per_device_train_batch_size 4 --gradient_accumulation_steps 4",
        "--activation_checkpointing",
        "--pack_tokens false",
    ],
)
def test_accumulating_checkpointing_and_padding_change_no_weight(train, method, flags, way):
    assert train(f"{flags} --calibrate false --save_strategy no {way}", method)[0] == 0
    assert largest_difference("one", "run") < TOLERANCE


def test_a_doubled_gradient_fails_the_comparison(train, method, flags, monkeypatch):
    step = MatchingTrainer.training_step

    def twice(*arguments):
        step(*arguments)
        return step(*arguments)

    monkeypatch.setattr(MatchingTrainer, "training_step", twice)
    assert train(f"{flags} --calibrate false --save_strategy no", method)[0] == 0
    assert largest_difference("one", "run") > 100 * TOLERANCE


@pytest.mark.slow
def test_ddp_ends_like_one_process(method, flags, tmp_path):
    # Checkpointing is what makes DDP fail on an unused parameter. The other model takes the unpadded pass.
    extra = "--activation_checkpointing" * (method == "dasa")
    flags += f" --use_cpu --per_device_train_batch_size 8 --output_dir two {extra}"
    process = launch(f"--config_file {CONFIGS / 'ddp.yaml'}", method, flags, MATCHWISE_CACHE=str(tmp_path / "cache"))
    assert_like_one_process(process)
    assert len(list(tmp_path.glob("cache/spans/*.npz"))) == 2  # The training texts and the dev texts


@pytest.fixture(scope="session")
def deepspeed_ops():
    """Built once beforehand, since two processes would fight over the build's lock."""
    pytest.importorskip("ninja", reason='pip install ".[deepspeed]"')
    code = "from deepspeed.ops.op_builder.cpu import ShareMemCommBuilder as B; B().load()"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"DS_ACCELERATOR": "cpu", "PATH": PATH}, check=True)


def launch_deepspeed(config, method, flags):
    launcher = f"--use_deepspeed --deepspeed_config_file {config} --num_processes 2 --main_process_ip 127.0.0.1"
    return launch(launcher, method, f"{flags} --use_cpu --per_device_train_batch_size 8", DS_ACCELERATOR="cpu")


@pytest.mark.deepspeed
@pytest.mark.parametrize("stage", [2, 3])
def test_zero_ends_like_one_process(deepspeed_ops, method, flags, stage):
    assert_like_one_process(launch_deepspeed(CONFIGS / f"zero{stage}.json", method, f"{flags} --output_dir two"))


@pytest.mark.deepspeed
def test_a_zero_3_file_that_would_save_no_weights_is_refused(deepspeed_ops, train):
    config = json.loads((CONFIGS / "zero3.json").read_text()) | {"zero_optimization": {"stage": 3}}
    Path("zero.json").write_text(json.dumps(config))
    process = launch_deepspeed("zero.json", "dcmatch", "--train_file pairs.csv --output_dir two")
    assert process.returncode != 0 and "would save no weights" in process.stderr and not Path("two").exists()


def test_processes_that_have_not_joined_are_refused(train, monkeypatch):
    # As a launcher leaves it for each process, on a machine with no GPU.
    monkeypatch.setenv("WORLD_SIZE", "2")
    status, _, log = train("--train_file pairs.csv")
    assert status == 2 and "--use_cpu" in log and not Path("run").exists()


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(train, method, encoder_folder):
    # With dropout, AdamW and length grouping, each of which has a state of its own.
    flags = f"--model_name_or_path {encoder_folder} --train_file zh.csv --num_train_epochs 6 --save_steps 4"
    flags += " --per_device_train_batch_size 4 --train_sampling_strategy group_by_length --learning_rate 1e-3"
    flags += " --load_best_model_at_end false --search_embedder none" + " --lexicon lexicon.txt" * (method == "dasa")
    assert train(f"{flags} --output_dir unbroken", method)[0] == 0

    command = [sys.executable, "-m", "matchwise", "train", method, *flags.split(), "--output_dir", "run"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        # In the second epoch, and while a checkpoint is being written.
        while process.poll() is None and not Path("run/checkpoint-16").exists():
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL

    status, _, log = train(f"{flags} --resume_from_checkpoint", method)
    assert status == 0 and "Resuming from" in log
    assert largest_difference("unbroken", "run") == 0
