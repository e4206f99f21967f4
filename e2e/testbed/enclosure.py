"""Runs one program in a network namespace of its own, from which it reaches only the loopback ports named.

The namespace's listening sockets are handed to this process, which relays their connections. So the
program is the only process in there, and stopping it leaves nothing running. Linux only.
"""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from .isolation import raise_loopback, unshared
from .process import LOOPBACK, START_TIMEOUT

_ENTER = (
    f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r}); import {__name__} as m; m.enter()"
)


def can_enclose():
    return subprocess.run(unshared("true"), capture_output=True).returncode == 0


@contextlib.contextmanager
def enclosed(spawn, command, ports):
    """Yields the Process that `spawn(command)` starts."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as door:
        door.bind(f"{folder}/door")
        door.listen()
        door.settimeout(START_TIMEOUT)
        where = door.getsockname(), ",".join(map(str, ports))
        process = spawn(unshared(sys.executable, "-c", _ENTER, *where, *command))
        with door.accept()[0] as visit:
            listeners = [socket.socket(fileno=fd) for fd in socket.recv_fds(visit, 1, len(ports))[1]]
    for listener in listeners:
        _in_background(_relay, listener)
    try:
        yield process
    finally:
        process.stop()
        for listener in listeners:
            listener.shutdown(socket.SHUT_RDWR)


def enter():
    """The first thing to run in the namespace."""
    door, ports, *command = sys.argv[1:]
    raise_loopback()
    listeners = [socket.create_server((LOOPBACK, int(port))) for port in ports.split(",")]
    with socket.socket(socket.AF_UNIX) as visit:
        visit.connect(door)
        socket.send_fds(visit, [b"."], [listener.fileno() for listener in listeners])
    os.execv(command[0], command)


def _relay(listener):
    with listener:
        while True:
            _in_background(_connect, listener.accept()[0])


def _connect(inside):
    with inside, socket.create_connection(inside.getsockname()) as outside:
        _in_background(_copy, inside, outside)
        _copy(outside, inside)


def _copy(source, target):
    try:
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        while data := source.recv(65536):
            target.sendall(data)
    finally:
        target.shutdown(socket.SHUT_RDWR)


def _in_background(function, *arguments):
    def run():
        with contextlib.suppress(OSError):  # Either end may be killed without notice.
            function(*arguments)

    threading.Thread(target=run, daemon=True).start()
