"""Ports that stay free until a test's process listens on them, and while it restarts."""

import functools
import itertools
import socket
from contextlib import suppress

# Below the range from which the kernel serves outgoing connections and port 0.
_FIRST, _LAST, _BLOCK = 12_000, 32_000, 1000


@functools.cache
def _block():
    """This process's own ports. Holding the first of them, in UDP, keeps other test processes off."""
    claim = socket.socket(type=socket.SOCK_DGRAM)
    for first in range(_FIRST, _LAST, _BLOCK):
        with suppress(OSError):
            claim.bind(("127.0.0.1", first))
            return claim, itertools.cycle(range(first, first + _BLOCK))
    raise RuntimeError("too many test runs at once: each block of ports is taken")


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def free_ports(count):
    return list(itertools.islice(filter(_is_free, _block()[1]), count))
