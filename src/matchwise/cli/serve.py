"""`matchwise serve`."""

from typing import Annotated

import typer

from matchwise.cli.options import Device, Threads, Threshold
from matchwise.errors import MatchwiseError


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
        bool, typer.Option("--collect", help="Keep the queries that get no answer, masked, for the page.")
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
    from matchwise.serving.server import run_server

    if collect and faq is None:
        raise MatchwiseError("--collect keeps the queries that an FAQ cannot answer. Name one with --faq DIR.")
    if threshold is not None and faq is not None and model is None:
        raise MatchwiseError("--threshold is for a matcher. An FAQ's thresholds are set by `matchwise faq calibrate`.")
    loading = {"model": model, "faq": faq, "collect": collect, "threshold": threshold, "device": device}
    run_server(host, port, no_key, allowed_hosts or (), max_texts, max_queue, loading)
