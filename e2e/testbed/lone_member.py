"""One member with no Karmada, for questions that only its kube-scheduler can answer."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from e2e.testbed.kube import Host
from e2e.testbed.member import Member


@contextmanager
def lone_member():
    with tempfile.TemporaryDirectory() as folder:
        host = Host(Path(folder))
        member = Member(host, "member")
        try:
            host.start()
            member.start()
            yield member
        finally:
            member.stop()
            host.stop()
