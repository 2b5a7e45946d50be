"""Opening an export, wherever its files lie."""

import json
import os
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from release.stored import CHECKPOINTS

from matchwise import Matcher, MatchwiseError
from matchwise.models.graphs import MANIFEST_FILE, import_onnxruntime, import_openvino

PAIRS = [("How do I pay?", "Where is my order"), ("reset my pin", "change my pin")]


def in_the_xet_layout(source, cache):
    """Each file is a link into the repository's blobs. A large file's blob is a link into the cache's shared store."""
    snapshot = cache / "models--team--model/snapshots/commit"
    for number, path in enumerate(filter(Path.is_file, source.rglob("*"))):
        links = [snapshot / path.relative_to(source), cache / f"models--team--model/blobs/{number}"]
        if path.suffix in (".data", ".bin"):
            links.append(cache / f"blobs/{number:02}/shared")
        for link, target in pairwise(links):
            for folder in (link.parent, target.parent):
                folder.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(target, link.parent))
        shutil.copyfile(path, links[-1])
    return snapshot


@pytest.mark.parametrize(
    ("kind", "version"),
    [("format2-export-auto/model", None), ("format2-export-auto/model", "1.24.1"), ("format1-export-openvino", None)],
)
def test_an_export_loads_from_the_hubs_xet_cache(tmp_path, monkeypatch, kind, version):
    expected = Matcher.from_pretrained(CHECKPOINTS / kind).score(PAIRS)
    folder = in_the_xet_layout(CHECKPOINTS / kind, tmp_path)
    if version:
        # Those versions must be handed the weights, so here they can be had in no other way.
        runtime = import_onnxruntime()
        session = runtime.InferenceSession
        monkeypatch.setattr(runtime, "__version__", version)
        monkeypatch.setattr(
            runtime, "InferenceSession", lambda path, *rest, **named: session(Path(path).read_bytes(), *rest, **named)
        )
    assert Matcher.from_pretrained(folder).score(PAIRS) == pytest.approx(expected, abs=1e-6)


def test_openvino_and_nncf_send_no_usage_statistics():
    import_openvino()
    import_openvino("nncf")
    from openvino_telemetry import Telemetry

    assert Telemetry.opted_out_by_env() and not Telemetry().consent


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 3}, "Upgrade"),
        ({"runtime": "other"}, r"is damaged \(runtime"),
        ({"max_length": "long"}, r"is damaged \(max_length"),
        ({"files": ["../model.onnx"]}, "files beside it"),
    ],
)
def test_a_manifest_that_cannot_be_used_is_refused(tmp_path, changes, message):
    path = shutil.copytree(CHECKPOINTS / "format1-export-onnx", tmp_path / "export") / MANIFEST_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(MatchwiseError, match=message):
        Matcher.from_pretrained(path.parent)
