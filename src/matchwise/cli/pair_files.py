"""`matchwise check` and `matchwise augment`, which work on files of pairs and need no matcher."""

from typing import Annotated

import typer

from matchwise.cli.options import (
    Threads,
    labelled_pair_flags,
    with_flags,
)
from matchwise.cli.printing import print_json, print_text
from matchwise.errors import MatchwiseError
from matchwise.tables.options import ReadOptions
from matchwise.tables.output import check_output_path
from matchwise.tables.pairs import is_augmented, read_pair_files
from matchwise.text.cleaning import inert
from matchwise.training.corpus.audit import check_report, report_in_words

_SEED_OF_TRAINING = 42


@with_flags(labelled_pair_flags)
def check(
    options: ReadOptions,
    files: Annotated[
        list[str], typer.Argument(metavar="FILE", help="Pair files, the training file first; - is standard input.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with every line number.")] = False,
    max_seq_length: Annotated[
        int,
        typer.Option(
            "--max_seq_length",
            min=1,
            metavar="TOKENS",
            help="Count the pairs longer than this. Tokens are estimated from words and characters, with no tokenizer.",
        ),
    ] = 128,
    mine_negatives: Annotated[
        bool, typer.Option("--mine_negatives", help="Check the pairs that training would make of the first file.")
    ] = False,
) -> None:
    """Show how pair files are read, and find repeats, contradictions and leaks.

    It needs no model, and findings do not change the exit status. In `--json`, each of the `files` says how it was
    read, and has these findings, each with a `count` and its `lines`: `unlabelled`, `truncated`, `identical_no_match`,
    `exact_repeats`, `swapped_repeats`, `conflicting_labels`, and `broken_triangles` (a≠c though a=b and b=c). `leaks`
    lists the pairs that an earlier file holds too.
    """
    if mine_negatives:
        from matchwise.training.corpus.mining import mine_pairs, options_for_other_files

        mined, _ = mine_pairs(files[0], options, seed=_SEED_OF_TRAINING, dev_share=0)
        pair_files = [mined, *read_pair_files(files[1:], options_for_other_files(options), mined.scheme)]
    else:
        pair_files = read_pair_files(files, options)
    report = check_report(pair_files, max_seq_length)
    if as_json:
        print_json(report)
    else:
        print_text(inert(report_in_words(report, pair_files)))


@with_flags(labelled_pair_flags)
def augment(
    options: ReadOptions,
    file: Annotated[str, typer.Argument(metavar="FILE", help="The training pairs, never dev or test pairs.")],
    llm: Annotated[
        str, typer.Option("--llm", metavar="NAME", help="A chat model: a Hub id, a folder, or its name on the server.")
    ],
    llm_url: Annotated[
        str | None,
        typer.Option(
            "--llm_url",
            metavar="URL",
            help="An OpenAI-compatible server, with its key in OPENAI_API_KEY. Without it, no text leaves the machine.",
        ),
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", metavar="FILE", help="A .csv, .tsv, .jsonl or .xlsx file.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry_run", help="Print the prompts and the number of calls, and make none.")
    ] = False,
    max_sentences: Annotated[
        int | None,
        typer.Option("--max_sentences", min=1, metavar="N", help="Paraphrase only N, starting with each row's first."),
    ] = None,
    embedder: Annotated[
        str | None,
        typer.Option("--embedder", metavar="NAME", help="The sentence-transformers model of the similarity filter."),
    ] = None,
    prompts: Annotated[
        str | None, typer.Option("--prompts", metavar="FILE", help="A YAML or JSON file with prompts of your own.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Add matching pairs to a training file, from an LLM's paraphrases. A stopped job resumes from the cache."""
    from matchwise.augmentation.llm.client import open_llm
    from matchwise.augmentation.llm.paraphrases import Job, write_augmented

    if output is None and not dry_run:
        raise MatchwiseError("Name the file to write with --output, or pass --dry_run to see the prompts.")
    check_output_path(output, file, prompts)
    client = open_llm(llm, llm_url)
    (pairs,) = read_pair_files([file], options)
    if is_augmented(pairs):
        raise MatchwiseError(f"{pairs.name} is augmented already. Give the original file: cached answers are reused.")

    job = Job(list(zip(pairs.text_a, pairs.text_b, strict=True)), prompts, max_sentences)
    if dry_run or output is None:
        print_text(job.describe())
    else:
        write_augmented(output, pairs, job.run(client, embedder).pairs, options)
