import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

from tests.cli.running import FLEET, SHOP, smartprop


def test_a_terminal_sees_progress_and_the_output_does_not():
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "smartprop", "plan", "-f", SHOP, "-o", "json", *FLEET]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        # Linux reports the end of a terminal as an error.
        with suppress(OSError):
            while part := os.read(screen, 4096):
                shown += part
        assert json.load(process.stdout)["items"]
    os.close(screen)
    reading, _, planning = shown.partition(b"Planning")
    assert b"Reading clusters" in reading
    assert b"100%" in planning


def test_a_pipe_sees_no_progress(untrained):
    assert smartprop("plan", "-f", SHOP).stderr == ""
