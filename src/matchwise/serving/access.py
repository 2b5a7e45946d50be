"""Who may reach the server: the key, and the rules that keep other web sites out."""

import base64
import binascii
import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from matchwise.serving.errors import RefusalError

# A browser cannot send a bearer token. This makes it ask its user for the key.
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="matchwise: any name, and the key as the password", charset="UTF-8"'}


@dataclass(frozen=True)
class Access:
    """`hosts` are the names that browsers and clients know the server by, beyond localhost and its addresses."""

    key: str | None = None
    hosts: frozenset[str] = frozenset()

    def check(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        # Any site can point a name of its own at this address. It would not know a key, but there may be none.
        if self.key is None and not self._is_own_name(_name_in(f"//{host}")):
            raise RefusalError(403, "The server has no key and does not know this host name. See --allowed_host.")
        # A browser sends a key that it remembers with any site's request, and names that site here.
        origin = headers.get("origin", "").lower()
        if origin and origin.partition("://")[2] != host and _name_in(origin) not in self.hosts:
            raise RefusalError(403, "Requests from other web sites are refused. Behind a proxy, see --allowed_host.")
        if self.key is not None and not secrets.compare_digest(_key_in(headers), self.key.encode()):
            message = "The key is missing or wrong. Send it as `Authorization: Bearer KEY`."
            raise RefusalError(401, message, headers=_CHALLENGE)

    def _is_own_name(self, name: str) -> bool:
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return name == "localhost" or name in self.hosts
        return True


def _name_in(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""


def _key_in(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    given = credentials.strip().encode("latin-1")
    if scheme.lower() != "basic":
        return given if scheme.lower() == "bearer" else b""
    try:
        return base64.b64decode(given).partition(b":")[2]
    except binascii.Error:
        return b""
