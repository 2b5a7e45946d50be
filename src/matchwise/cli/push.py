"""`matchwise push`."""

from pathlib import Path
from typing import Annotated

import typer

from matchwise.cli.printing import print_text
from matchwise.errors import MatchwiseError
from matchwise.matcher.ready.recipe import RECIPE_FILE


def push(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder of a trained model or an export.")],
    repo_id: Annotated[str, typer.Argument(metavar="REPO_ID", help="Such as your-name/faq-matcher.")],
    private: Annotated[bool, typer.Option("--private", help="Push only to a private repository.")] = False,
    revision: Annotated[str | None, typer.Option("--revision", metavar="BRANCH", help="By default main.")] = None,
) -> None:
    """Upload a model's own files to the Hub, and none of your texts."""
    if not any((model / name).is_file() for name in ("config.json", RECIPE_FILE)):
        raise MatchwiseError(f"{model} holds no model. Give the --output_dir of a finished run, or an export.")

    from matchwise.matcher.matcher import Matcher
    from matchwise.training.artifacts.hub import Destination
    from matchwise.training.artifacts.model_files import check_can_travel

    check_can_travel(model)
    # Only what loads is worth publishing.
    Matcher.from_pretrained(model, device="cpu")
    destination = Destination.create(repo_id, None, private or None, revision)
    destination.upload(model)
    print_text(destination.repo_id)
