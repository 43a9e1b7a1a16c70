"""How the server is exposed, checked before it starts."""

import re
from dataclasses import dataclass
from ipaddress import ip_address

from poi_assets.errors import UserError

LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")
TILE_ORIGIN = re.compile(r"https?://(\{s\}\.)?[A-Za-z0-9.-]+(:\d+)?(?=/)")


@dataclass(frozen=True)
class ServerOptions:
    host: str = "127.0.0.1"
    port: int = 8000
    token: str = ""
    """If set, every data request must bear it."""
    allowed_hosts: tuple[str, ...] = ()
    """Further names that the Host header may give."""
    tile_url: str | None = None
    tile_credit: str = ""
    workers: int = 1

    def __post_init__(self) -> None:
        if not self.is_local and not self.token:
            raise UserError(
                f"Listening on {self.host!r} would open people's check-ins to the network. "
                "Set POI_API_TOKEN to a long secret, which every data request must then bear."
            )
        if not (self.token.isascii() and self.token.isprintable()):
            raise UserError("POI_API_TOKEN must be printable ASCII, since it travels in a header.")
        url = self.tile_url
        if url and not (TILE_ORIGIN.match(url) and all(part in url for part in ("{z}", "{x}", "y}"))):
            raise UserError("The tile URL must look like https://tiles.example.org/{z}/{x}/{y}.png.")

    @property
    def is_local(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def url(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"

    @property
    def host_names(self) -> frozenset[str] | None:
        """What the Host header may name. None is anything: a server on a network has its token."""
        if not self.is_local and not self.allowed_hosts:
            return None
        return frozenset(name.lower() for name in (*LOCAL_NAMES, self.host, *self.allowed_hosts))

    @property
    def page_policy(self) -> str:
        """The map page's Content-Security-Policy: nothing from another host, except the tiles."""
        origin = TILE_ORIGIN.match(self.tile_url or "")
        tiles = f" {origin.group().replace('{s}', '*')}" if origin else ""
        return f"default-src 'self'; img-src 'self' data:{tiles}; base-uri 'none'; frame-ancestors 'none'"
