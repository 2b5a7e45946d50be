"""The package as a user installs it, outside the checkout. The dependencies are borrowed from this environment."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from runs import ROOT


def run(*command, **options):
    process = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.slow
@pytest.mark.parametrize(("source", "method", "language"), [("wheel", "dcmatch", "en"), ("git", "dasa", "zh")])
def test_an_install_trains_on_the_bundled_sample_and_predicts(encoder_folder, tmp_path, source, method, language):
    clone = tmp_path / "clone"
    run("git", "clone", ROOT, clone)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=clone)
    requirement = next(clone.glob("dist/*.whl")) if source == "wheel" else f"git+{clone.as_uri()}"

    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    (packages,) = environment.glob("lib/*/site-packages")
    # A folder that is listed like this gives its packages, but not its editable installs.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [environment / "bin/python", "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index"]
    run(*pip, "--ignore-installed", requirement, cwd=tmp_path)
    shutil.rmtree(clone)
    assert sorted(path.name.partition("-")[0] for path in packages.iterdir()) == ["borrowed.pth", *["matchwise"] * 2]
    assert Path(
        run(environment / "bin/python", "-c", "import matchwise as m; print(m.__file__)", cwd=tmp_path)
    ).is_relative_to(packages)

    samples, command = packages / "matchwise/samples" / language, environment / "bin/matchwise"
    flags = f"--model_name_or_path {encoder_folder} --train_file {samples}/train.csv --max_steps 2 --near_misses 0.1"
    flags += " --search_embedder none --output_dir run" + f" --lexicon {samples}/lexicon.txt" * (method == "dasa")
    run(command, "train", method, *flags.split(), cwd=tmp_path)
    assert (tmp_path / "run/README.md").exists()
    rows = run(command, "predict", "run", samples / "new.csv", cwd=tmp_path).splitlines()
    assert len(rows) == 6 and "decision" in rows[0]
