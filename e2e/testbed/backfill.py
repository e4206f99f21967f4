"""A real Prometheus that starts with days of history.

conda-forge has no promtool, so the samples go in through the remote-write receiver.
"""

import struct

from .prometheus import Prometheus


class BackfilledPrometheus(Prometheus):
    """`history` is a list of (labels, [(Unix time, value)]). The first series must reach back furthest."""

    def __init__(self, folder, targets, history):
        super().__init__(folder, targets)
        self.process.command.append("--web.enable-remote-write-receiver")
        self._history = history

    def _launch(self, targets):
        # Once it has scraped, Prometheus refuses samples that are more than an hour old.
        super()._launch([])
        self.process.wait_until(lambda: self._call("GET", "/-/ready"))
        body = _snappy(b"".join(_series(*series) for series in self._history))
        headers = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"}
        self._call("POST", "/api/v1/write", data=body, headers=headers)
        if targets:
            self.stop()
            super()._launch(targets)


def _series(labels, samples):
    """A TimeSeries of a WriteRequest, in protobuf."""
    names = (_field(1, _field(1, k.encode()) + _field(2, v.encode())) for k, v in sorted(labels.items()))
    points = (_field(2, struct.pack("<BdB", 9, value, 16) + _varint(at * 1000)) for at, value in samples)
    return _field(1, b"".join([*names, *points]))


def _field(number, content):
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _snappy(data):
    """One uncompressed literal."""
    return _varint(len(data)) + struct.pack("<BI", 63 << 2, len(data) - 1) + data
