"""Runs an app until a signal stops it."""

import logging
import socket

import uvicorn
from starlette.types import ASGIApp

from matchwise.serving.address import cannot_listen

logger = logging.getLogger(__name__)

_BACKLOG = 2048


def run(app: ASGIApp, listener: socket.socket) -> None:
    """On SIGTERM it takes no more connections, and answers the requests that it has accepted."""
    host, port = listener.getsockname()[:2]
    try:
        # Two servers that start together may both have bound the port.
        listener.listen(_BACKLOG)
    except OSError as error:
        raise cannot_listen(host, port, error) from error
    logger.info("Serving on http://%s:%d. Stop it with Ctrl+C.", f"[{host}]" if ":" in host else host, port)
    # There is no access log, since a path holds an entry's id, which may be a customer's question.
    config = uvicorn.Config(app, access_log=False, log_level="warning", ws="none", backlog=_BACKLOG)
    uvicorn.Server(config).run([listener])
