"""A private network namespace, for programs that cannot be told to listen on loopback only."""

import fcntl
import os
import socket
import struct
import sys

from .programs import installed

# Where their kernel modules are loaded, these appear in every new namespace, down and with no address.
_IDLE_TUNNELS = {"erspan0", "gre0", "gretap0", "ip6_vti0", "ip6gre0", "ip6tnl0", "ip_vti0", "sit0", "tunl0"}
_MARK = "TESTBED_ISOLATED"
_SIOCGIFFLAGS, _SIOCSIFFLAGS, _IFF_UP = 0x8913, 0x8914, 1
_IFREQ = "16sH22x"


def require_isolation():
    if others := sorted({name for _, name in socket.if_nameindex()} - {"lo"} - _IDLE_TUNNELS):
        raise RuntimeError(
            "karmada-scheduler-estimator listens on every interface, and this process has "
            f"{', '.join(others)}. Call e2e.testbed.isolate() first, or run under `unshare --net`."
        )


def isolate():
    """Runs this program again from its start, in a network namespace that has only loopback. Linux only."""
    if not os.environ.get(_MARK):
        installed()  # The registry is out of reach afterwards.
        command = unshared(sys.executable, *sys.orig_argv[1:])
        sys.stdout.flush()
        os.execvpe("unshare", command, {**os.environ, _MARK: "1"})
    require_isolation()
    raise_loopback()


def unshared(*command):
    return ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"]), *command]


def raise_loopback():
    with socket.socket() as handle:
        _, state = struct.unpack(_IFREQ, fcntl.ioctl(handle, _SIOCGIFFLAGS, struct.pack(_IFREQ, b"lo", 0)))
        if not state & _IFF_UP:
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack(_IFREQ, b"lo", state | _IFF_UP))
