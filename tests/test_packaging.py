import ast
import posixpath
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from runs import ROOT

import matchwise

PACKAGES = {
    "src/matchwise": "matchwise",
    "modeling": "matchwise/_modeling",
    "model_cards": "matchwise/model_cards",
    "data_collators": "matchwise/data_collators",
}


def installed_files():
    """Where each file of the tree belongs in the wheel."""
    return {
        f"{package}/{path.relative_to(ROOT / folder).as_posix()}": path
        for folder, package in PACKAGES.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or "")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The content of each file in it."""
    tree = tmp_path_factory.mktemp("tree")
    for name in ("pyproject.toml", "setup.cfg", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tree)
    for folder in PACKAGES:
        shutil.copytree(ROOT / folder, tree / folder)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=tree, check=True, capture_output=True
    )
    (path,) = tree.glob("dist/*.whl")
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_wheel_holds_the_tree_and_nothing_else(wheel):
    assert {name for name in wheel if ".dist-info/" not in name} == set(installed_files())


def test_no_link_in_the_wheel_is_broken(wheel):
    pages = {name: content.decode() for name, content in wheel.items() if name.endswith((".md", "/METADATA"))}
    assert {posixpath.basename(name) for name in pages} > {"METADATA", "README.md", "template.md"}
    broken = [
        (name, target)
        for name, text in pages.items()
        for target in re.findall(r"(?:]\(|^\[.+]: |(?:href|src)=.)(?!https?:)([^\s)#\"']+)", text, re.MULTILINE)
        if posixpath.normpath(posixpath.join(posixpath.dirname(name), target)) not in wheel
    ]
    assert broken == []


@pytest.mark.parametrize("path", sorted((ROOT / "modeling").glob("*.py")), ids=lambda path: path.name)
def test_checkpoint_code_imports_only_its_neighbours_and_what_transformers_brings(path):
    allowed = {*sys.stdlib_module_names, "numpy", "safetensors", "torch", "transformers"}
    for module in imports(path):
        assert (path.parent / f"{module[1:]}.py").is_file() if module[0] == "." else module.split(".")[0] in allowed


def test_every_public_name_loads():
    assert [getattr(matchwise, name).__name__ for name in matchwise.__all__] == matchwise.__all__
    assert not hasattr(matchwise, "no_such_name")


def test_help_answers_without_torch():
    code = "import sys; sys.modules['torch'] = None; from matchwise.cli import main; main(['--help'])"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "train" in process.stdout and "predict" in process.stdout
