"""Flush a large output to disk while it is still being written, so that little is left to wait for at the end."""

from concurrent.futures import Future, ThreadPoolExecutor

from isoclass.io.staging import StagedOutput, writing

BYTES_PER_FLUSH = 64 << 20


class Flusher:
    """Flushes a staged output in another thread, one flush at a time."""

    def __init__(self, staged: StagedOutput) -> None:
        self._staged = staged
        self._thread = ThreadPoolExecutor(1)  # It starts only with the first flush.
        self._flush: Future[None] | None = None
        self._unflushed_bytes = 0

    def add(self, size: int) -> None:
        """Count so many bytes as written, and begin a flush if enough are waiting and the last one has ended."""
        self._unflushed_bytes += size
        is_busy = self._flush is not None and not self._flush.done()
        if is_busy or self._unflushed_bytes < BYTES_PER_FLUSH:
            return
        self.wait()
        self._unflushed_bytes = 0
        self._flush = self._thread.submit(self._staged.sync)

    def wait(self) -> None:
        """Wait for the last flush, and raise its error. The system would not tell of that a second time."""
        if self._flush:
            with writing(self._staged.target):
                self._flush.result()

    def close(self) -> None:
        """Let the thread end."""
        self._thread.shutdown()
