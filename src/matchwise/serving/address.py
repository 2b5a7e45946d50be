"""Takes the server's address. It needs no model, so a mistake here is reported at once."""

import ipaddress
import socket

from matchwise.errors import MatchwiseError

KEY_VARIABLE = "MATCHWISE_API_KEY"


def bind(host: str, port: int, *, may_be_public: bool) -> socket.socket:
    """It does not listen yet, so that clients are refused and not kept waiting while the models load."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM
        )[0]
        if not may_be_public and not ipaddress.ip_address(address[0]).is_loopback:
            raise MatchwiseError(
                f"Other machines can reach {host}, so the server needs a key. Set {KEY_VARIABLE}, or pass --no_key to "
                "let anyone use it and change its entries."
            )
        listener = socket.socket(family, kind, protocol)
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
        except OSError:
            listener.close()
            raise
    except (OSError, UnicodeError) as error:
        raise cannot_listen(host, port, error) from error
    return listener


def cannot_listen(host: str, port: int, error: Exception) -> MatchwiseError:
    cause = getattr(error, "strerror", None) or error
    return MatchwiseError(f"Cannot listen on {host}, port {port}: {cause}. Choose another with --host or --port.")
