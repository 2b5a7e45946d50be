"""`matchwise push`."""

from pathlib import Path
from typing import Annotated

import typer

from matchwise.cli.printing import print_text


def push(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The folder of a trained model or an export.")],
    repo_id: Annotated[str, typer.Argument(metavar="REPO_ID", help="Such as your-name/faq-matcher.")],
    private: Annotated[bool, typer.Option("--private", help="Push only to a private repository.")] = False,
    revision: Annotated[str | None, typer.Option("--revision", metavar="BRANCH", help="By default main.")] = None,
) -> None:
    """Upload a model's own files to the Hub, and none of your texts."""
    from matchwise.matcher.matcher import Matcher
    from matchwise.training.hub import HubRepository, check_can_be_pushed

    check_can_be_pushed(model)
    # Only what loads is worth publishing.
    Matcher.from_pretrained(model, device="cpu")
    repository = HubRepository.create(repo_id, None, private or None, revision)
    repository.upload(model)
    print_text(repository.repo_id)
