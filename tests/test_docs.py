"""Runs the manual's examples in order, on the bundled sample and with a tiny model for every one that they name."""

import dataclasses
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from runs import ROOT, SAMPLES, write_pairs
from transformers import TrainingArguments

from matchwise import read_pairs
from matchwise.training import model_source

ORDER = ("ready", "duplicates", "training", "scoring", "augmentation", "deploying")
PAGES = [f"docs/{name}.md" for name in ORDER]
FAQ_PAGES = ["docs/faq.md", "docs/serving.md", "docs/cache.md"]
ALL_PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("benchmarks/results/*.md"), *ROOT.glob("docs/*.md")])


def examples(page):
    """Python blocks, and the commands in blocks of no language. An `sh` or `py` block needs a GPU or a server."""
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    for language, block in blocks:
        if language == "python":
            yield block
        elif not language:
            yield from (
                shlex.split(line, comments=True) for line in block.splitlines() if line.startswith("matchwise ")
            )


@pytest.mark.slow
@pytest.mark.parametrize("pages", [["README.md"], PAGES, FAQ_PAGES], ids=["readme", "manual", "faq"])
def test_the_examples_run(matchwise_command, encoder_folder, shipped, tmp_path, monkeypatch, pages):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("langchain_core.globals._llm_cache", None)
    monkeypatch.setattr(model_source, "DEFAULT_ENCODERS", {"en": str(encoder_folder)})
    write_pairs("pairs.csv", [list(row.values()) for row in read_pairs(SAMPLES / "en/train.csv").to_list()[::6]])
    for name in ("dev.csv", "test.csv"):
        shutil.copy(SAMPLES / "en" / name, name)
    write_pairs(
        "faq.csv", [("How do I pay?", "By card."), ("Where is my parcel?", "On its way.")], ("question", "answer")
    )
    Path("help.html").write_text("<h2>How do I pay?</h2><p>By card.</p><h2>Where is my parcel?</h2><p>On its way.</p>")
    Path("queries.txt").write_text("How can I pay?\nIs it raining?\n")
    Path("tickets.csv").write_text("id,text\nT1,How can I pay?\nT2,Where is my parcel?\nT3,how can I pay\n")
    Path("labelled.csv").write_text("query,entry\nHow can I pay?,How do I pay?\nIs it raining?,\n")
    Path("senses.txt").write_text("account\tmoney record\npay\tgive money\n")

    found = [example for page in pages for example in examples(page)]
    assert len(found) >= 2 * len(pages)
    for example in found:
        if isinstance(example, str):
            exec(re.sub(r'"(cross-encoder|sentence-transformers)/[\w-]+"', repr(str(encoder_folder)), example), {})
        else:
            status, _, log = matchwise_command(*example[1:])
            assert status == 0, (example, log)


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_reference_is_current():
    script = runpy.run_path(ROOT / "docs/make_reference.py")
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](), "Run python docs/make_reference.py."


def test_the_pages_name_only_flags_that_exist():
    sources = [ROOT / "docs/reference.md", *ROOT.glob("benchmarks/*.py")]
    known = {flag for source in sources for flag in re.findall(r"--\w+", source.read_text(encoding="utf-8"))}
    known |= {f"--{field.name}" for field in dataclasses.fields(TrainingArguments)} | {"--help"}
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]:
        assert set(re.findall(r"`(--\w+)", page.read_text(encoding="utf-8"))) <= known, page.name
