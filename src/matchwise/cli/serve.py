"""`matchwise serve`. The address is taken before anything slow is imported, so its mistakes show at once."""

import ipaddress
import logging
import os
import socket
from collections.abc import Callable
from typing import Annotated, Any

import typer

from matchwise.cli.options import Device, Threads, Threshold
from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra

logger = logging.getLogger(__name__)

KEY_VARIABLE = "MATCHWISE_API_KEY"
_BACKLOG = 2048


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
        bool, typer.Option("--collect", help="Keep unanswered queries and a sample of the rest, masked.")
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
        int, typer.Option("--max_queue", min=1, metavar="N", help="Refuse requests while this many texts wait.")
    ] = 256,
    threshold: Threshold = None,
    device: Device = None,
    threads: Threads = None,
) -> None:
    """Serve a matcher, an FAQ or both over HTTP, with a page for trying and reviewing."""
    if collect and faq is None:
        raise MatchwiseError("--collect keeps the queries that an FAQ cannot answer. Name one with --faq DIR.")
    if threshold is not None and faq is not None and model is None:
        raise MatchwiseError("--threshold is for a matcher. An FAQ's thresholds are set by `matchwise faq calibrate`.")
    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    if key and no_key:
        raise MatchwiseError(f"{KEY_VARIABLE} is set, and --no_key is given. Choose one.")
    with bind(host, port, may_be_public=no_key or key is not None) as listener:
        create_app = import_extra("matchwise.serving.app", "serve", "The server").create_app
        from matchwise.serving.service import Service

        service = Service.load(model, faq, collect=collect, threshold=threshold, device=device)
        listen(create_app(service, key, allowed_hosts or (), max_texts, max_queue), listener)


def bind(host: str, port: int, *, may_be_public: bool) -> socket.socket:
    """The socket does not listen yet, so that clients are refused and not kept waiting while the models load."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        *kind, _, address = socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)[0]
        if not may_be_public and not ipaddress.ip_address(address[0]).is_loopback:
            raise MatchwiseError(
                f"Other machines can reach {host}, so the server needs a key. Set {KEY_VARIABLE}, or pass --no_key to "
                "let anyone use it and change its entries."
            )
        listener = socket.socket(*kind)
        try:
            # SO_REUSEADDR lets a restarted server take its port at once. On Windows it lets two servers share a port.
            listener.setsockopt(socket.SOL_SOCKET, getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR), 1)
            listener.bind(address)
        except OSError:
            listener.close()
            raise
    except (OSError, UnicodeError) as error:
        raise _cannot_listen(host, port, error) from error
    return listener


def listen(app: Callable[..., Any], listener: socket.socket) -> None:
    """On SIGTERM it takes no more connections, and answers the requests that it has accepted."""
    import uvicorn

    host, port = listener.getsockname()[:2]
    try:
        # Two servers that start together may both have bound the port.
        listener.listen(_BACKLOG)
    except OSError as error:
        raise _cannot_listen(host, port, error) from error
    logger.info("Serving on http://%s:%d. Stop it with Ctrl+C.", f"[{host}]" if ":" in host else host, port)
    # There is no access log, since a path holds an entry's id, which may be a customer's question.
    config = uvicorn.Config(app, access_log=False, log_level="warning", ws="none", backlog=_BACKLOG)
    uvicorn.Server(config).run([listener])


def _cannot_listen(host: str, port: int, error: Exception) -> MatchwiseError:
    cause = getattr(error, "strerror", None) or error
    return MatchwiseError(f"Cannot listen on {host}, port {port}: {cause}. Choose another with --host or --port.")
