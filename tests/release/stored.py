"""The things that releases wrote, in `tests/checkpoints/`, each with the answers that it gave. Never regenerate them.

A change that one of them notices needs a new format number and a migration. The copies of `modeling/` that travel with
a checkpoint are left out, since matchwise itself never runs them.
"""

import json
import shutil
from pathlib import Path

import pytest

CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"
DCMATCH, DASA = CHECKPOINTS / "format1-dcmatch", CHECKPOINTS / "format1-dasa"
EMBEDDER = CHECKPOINTS / "embedder"


def expected_of(name):
    return json.loads((CHECKPOINTS / name / "expected.json").read_text(encoding="utf-8"))


def laid_over_dcmatch(name, folder):
    """A model's folder, from files that are stored without the model."""
    shutil.copytree(DCMATCH, folder)
    return shutil.copytree(CHECKPOINTS / name, folder, dirs_exist_ok=True)


def calibrated_model(kind, folder):
    name = f"format1-calibration-{kind}"
    if (CHECKPOINTS / name / "config.json").exists():
        return CHECKPOINTS / name
    path = laid_over_dcmatch(name, folder) / "calibration.json"
    # A calibration records an embedder's folder by its absolute path.
    text = path.read_text(encoding="utf-8").replace('"EMBEDDER_FOLDER"', json.dumps(str(EMBEDDER.resolve())))
    path.write_text(text, encoding="utf-8")
    return folder


def assert_same_answers(results, expected, tolerance=1e-3):
    found = [{field: getattr(result, field) for field in expected[0]} for result in results]
    assert found == [pytest.approx(answer, abs=tolerance) for answer in expected]
