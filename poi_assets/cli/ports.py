"""Refusing a busy port before a server starts."""

import socket

from poi_assets.errors import UserError


def require_free(host: str, port: int, option: str = "--port") -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0].lower()
        raise UserError(f"Cannot listen on {host}:{port}: {cause}. Choose another with {option}.") from None
