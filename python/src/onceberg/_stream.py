"""Send rows to the child as an Arrow stream.

The child commits only a stream that has its end marker. So the writer is closed after the last batch, and never by a
`with` block, which would also close it when the producer raises.
"""

import socket
from collections.abc import Callable
from contextlib import closing, suppress

import pyarrow as pa

from ._child import Ask, Interval
from ._frames import batches_of

# Enough for a frame's conversion to run ahead of the child, and little enough to stay in the processor's cache.
_BUFFER_BYTES = 1 << 20


class _Sink:
    """A file for PyArrow. If the child stops reading, its own message says why, so that is no error here."""

    closed = False

    def __init__(self, target: socket.socket) -> None:
        self._target = target
        self.abandoned = False

    def write(self, data: bytes) -> None:
        try:
            self._target.sendall(data)
        except ConnectionError:
            self.abandoned = True


def send(ask: Ask, producer: Callable[[Interval | None], object]) -> None:
    with ask.socket, closing(batches_of(producer(ask.interval))) as batches:
        with suppress(OSError):  # The system may have a lower limit.
            ask.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        sink = _Sink(ask.socket)
        first = next(batches)
        writer = pa.ipc.new_stream(sink, first.schema)
        writer.write_batch(first)
        del first
        for batch in batches:
            writer.write_batch(batch)
            if sink.abandoned:
                return
        writer.close()
