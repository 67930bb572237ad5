"""Large outputs are flushed while they are written."""

import errno
import os

from support import SHORE, refusal

from isoclass.io import flushing


def test_a_failed_flush_is_reported_although_later_ones_succeed(monkeypatch):
    failures = [OSError(errno.EIO, "Input/output error")]

    def fsync(descriptor):
        if failures:
            raise failures.pop()

    monkeypatch.setattr(flushing, "BYTES_PER_FLUSH", 1)
    monkeypatch.setattr(os, "fsync", fsync)
    assert "out.tif could not be written (Input/output error)" in refusal("pca", SHORE, "out.tif")
    assert not os.listdir()
