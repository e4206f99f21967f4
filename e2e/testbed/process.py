"""Child processes that log to a file and never outlive this one."""

import os
import random
import re
import socket
import subprocess
import threading
from pathlib import Path
from typing import NamedTuple

from .waiting import wait_for

LOOPBACK = "127.0.0.1"
START_TIMEOUT = 180

_lock = threading.Lock()
_reservations = []
_guards = []


def free_port():
    """Below the ephemeral range, so that no outgoing connection takes it while its server restarts."""
    with _lock:
        while True:
            port = random.SystemRandom().randrange(10_500, 16_000)
            if _can_bind(port) and _reserve(port):
                return port


def _reserve(port):
    """Holds the UDP port of that number until we exit, which tells every other bed that it is given out."""
    marker = socket.socket(type=socket.SOCK_DGRAM)
    try:
        marker.bind((LOOPBACK, port))
    except OSError:
        marker.close()
        return False
    _reservations.append(marker)
    return True


def _can_bind(port):
    with socket.socket() as probe:
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True


def _guarded_group():
    """A process group whose leader kills it when our end of a pipe closes, as it does on any exit.

    PR_SET_PDEATHSIG would fire when the starting thread ends, and exists only on Linux.
    """
    with _lock:
        if not _guards:
            command = ["sh", "-c", "read _; kill -s KILL -- -$$"]
            _guards.append(subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0))
        return _guards[0].pid


def flags(options):
    return [f"--{name}={str(v).lower() if isinstance(v, bool) else v}" for name, v in options.items()]


class Usage(NamedTuple):
    cpu_seconds: float
    mib: float
    peak_mib: float


class Process:
    """A command that can be started and stopped any number of times."""

    def __init__(self, command, log, env=None):
        self.command = [str(word) for word in command]
        self.log = log
        self.env = env
        self.popen = None

    @property
    def running(self):
        return self.popen is not None and self.popen.poll() is None

    def start(self):
        if not self.running:
            with self.log.open("ab") as log:
                self.popen = subprocess.Popen(
                    self.command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=self.env,
                    cwd=self.log.parent,
                    process_group=_guarded_group(),
                )
        return self

    def stop(self):
        """SIGKILL: nothing here has state worth saving, and an API server drains for a minute."""
        if self.popen is not None:
            self.popen.kill()
            self.popen.wait()

    def restart(self):
        self.stop()
        return self.start()

    def signal(self, number):
        self.popen.send_signal(number)

    def usage(self):
        """From Linux's /proc, without its children."""
        stat, status = (Path(f"/proc/{self.popen.pid}/{name}").read_text() for name in ("stat", "status"))
        ticks = sum(map(int, stat.rpartition(")")[2].split()[11:13]))
        sizes = (int(re.search(rf"{name}:\s*(\d+)", status)[1]) / 1024 for name in ("VmRSS", "VmHWM"))
        return Usage(ticks / os.sysconf("SC_CLK_TCK"), *sizes)

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, ready):
        """Waits for `ready()`, and gives up at once if the process exits."""

        def observe():
            if not self.running:
                raise RuntimeError(f"{self.log.stem} exited. {self.log} ends:\n{self.output()[-2000:]}")
            return ready()

        return wait_for(observe, START_TIMEOUT, what=f"{self.log.stem} to be ready (see {self.log})")


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
