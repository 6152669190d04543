"""Which servers are this machine's own, and which may be reached through a web proxy."""

from ipaddress import ip_address
from urllib.parse import urlsplit


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def may_use_proxy(url: str) -> bool:
    """A proxy named in the environment would read keys and crops in plain HTTP, and cannot reach loopback."""
    return urlsplit(url).scheme == "https" and not is_loopback(url)
