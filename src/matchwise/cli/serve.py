"""`matchwise serve`."""

import os
from typing import Annotated

import typer

from matchwise.cli.options import Device, Threads, Threshold
from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra


def serve(
    model: Annotated[
        str | None,
        typer.Argument(metavar="[MODEL]", help="ready-en, ready-zh, a folder or a Hub id. With no FAQ, ready-en."),
    ] = None,
    faq: Annotated[str | None, typer.Option("--faq", metavar="DIR", help="A folder that `faq build` wrote.")] = None,
    host: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", help="Any but loopback needs MATCHWISE_API_KEY, or --no_key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option("--port", min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8000,
    collect: Annotated[
        bool, typer.Option("--collect", help="Keep the queries that get no answer, for review on the page.")
    ] = False,
    no_key: Annotated[bool, typer.Option("--no_key", help="Serve other machines with no key.")] = False,
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option("--allowed_host", metavar="NAME", help="A host name that the server is reached by. Repeatable."),
    ] = None,
    max_texts: Annotated[
        int, typer.Option("--max_texts", min=1, metavar="N", help="The most pairs, queries or texts in a request.")
    ] = 256,
    max_queue: Annotated[
        int,
        typer.Option(
            "--max_queue", min=1, metavar="N", help="Refuse requests while this many pairs, or queries, wait."
        ),
    ] = 256,
    threshold: Threshold = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Serve a matcher, an FAQ or both over HTTP, with a page for trying and reviewing."""
    from matchwise.serving.address import KEY_VARIABLE, bind

    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    if key and no_key:
        raise MatchwiseError(f"{KEY_VARIABLE} is set, and --no_key is given. Choose one.")
    if collect and faq is None:
        raise MatchwiseError("--collect keeps the queries that an FAQ cannot answer. Name one with --faq DIR.")
    if threshold is not None and faq is not None and model is None:
        raise MatchwiseError("--threshold is for a matcher. An FAQ's thresholds are set by `matchwise faq calibrate`.")
    with bind(host, port, may_be_public=no_key or key is not None) as listener:
        app = import_extra("matchwise.serving.app", "serve", "The server")
        from matchwise.serving.access import Access
        from matchwise.serving.queues import Limits
        from matchwise.serving.running import run
        from matchwise.serving.service import Service

        service = Service.load(model, faq, collect=collect, threshold=threshold, device=device)
        access = Access(key, frozenset(name.lower() for name in allowed_hosts or ()))
        run(app.create_app(service, access, Limits(max_texts, max_queue)), listener)
