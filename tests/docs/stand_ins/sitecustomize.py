"""Python imports this at the start of every example, which can then reach only loopback."""

import sys


def loopback_only(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host != "127.0.0.1":
        raise OSError(f"{host} needs a stand-in on loopback")


sys.addaudithook(loopback_only)
