"""Tries a NetworkPolicy. With no argument it listens; with the listener's address it prints what it finds."""

import socket
import sys
import time

OPEN, CLOSED = 7001, 7002


def reaches(port: int) -> bool:
    try:
        socket.create_connection((sys.argv[1], port), 0.5).close()
    except OSError:
        return False
    return True


if len(sys.argv) == 1:
    both = socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both else socket.AF_INET
    servers = [socket.create_server(("", port), family=family, dualstack_ipv6=both) for port in (CLOSED, OPEN)]
    time.sleep(900)
    sys.exit()

# A plugin takes a while to learn of a new pod, and until then lets all or nothing through.
deadline = time.monotonic() + 15
while time.monotonic() < deadline:
    if reaches(OPEN) and not reaches(CLOSED) and reaches(OPEN) and not reaches(CLOSED):
        print("enforced")
        break
    time.sleep(0.3)
else:
    print("ignored" if reaches(CLOSED) else "unreachable")
