"""One process of the binary, and the link to it. Go's internal/cli/parent describes the other end.

A thread listens to all that the child says, so the child never waits for the caller. The caller takes each request for
rows from `asks`, and answers it. Closing the link stops the child, and so does the death of this process.
"""

import codecs
import json
import logging
import os
import queue
import selectors
import socket
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import IO, Any, Self, cast

from ._errors import TableWarning
from ._hints import reword
from ._progress import Progress

BINARY = Path(__file__).with_name("bin") / "onceberg"
_GRACE_SECONDS = 10
_CHUNK = 1 << 16

log = logging.getLogger("onceberg")


@dataclass(frozen=True)
class Interval:
    """The time that one run owns, with the table's offset. The end is excluded."""

    start: datetime
    end: datetime

    @property
    def date(self) -> date:
        """The day on which it starts, in the table's zone."""
        return self.start.date()


@dataclass(frozen=True)
class Ask:
    """The child wants an Arrow stream on this socket."""

    interval: Interval | None
    socket: socket.socket


@dataclass(frozen=True)
class Failure:
    code: int
    message: str
    hint: str


_sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _close_sockets() -> None:
    for each in list(_sockets):
        each.close()


# A forked worker that kept a copy would hide this process's death, or the end of a stream, from the child.
os.register_at_fork(after_in_child=_close_sockets)


class Child:
    """With `prints_rows` the caller reads `stdout`. Otherwise it is gathered in `output`."""

    def __init__(
        self,
        args: Sequence[str],
        *,
        by_interval: bool = False,
        prints_rows: bool = False,
        progress: bool | None = False,
        folder: str | None = None,
    ) -> None:
        call = json.dumps({"args": args, "by_interval": by_interval}, ensure_ascii=False).encode()
        self.output = bytearray()
        self.failures: list[Failure] = []
        self.warnings: list[TableWarning] = []
        self._asks: queue.SimpleQueue[Ask | None] = queue.SimpleQueue()
        self._progress = Progress(progress)
        self._unread = b""
        self._offered: deque[socket.socket] = deque()
        self._stopping = False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._link, theirs = socket.socketpair()
        self._link.setblocking(True)  # Whatever socket.setdefaulttimeout says.
        _sockets.update((self._link, theirs))
        with theirs:
            self._process = _start(args[0], theirs, folder)
        self.stdout = cast(IO[bytes], self._process.stdout)
        self._stderr = cast(IO[bytes], self._process.stderr)
        with suppress(ConnectionError):  # The exit code tells of a child that died at once.
            self._link.sendall(call)
        self._listener = threading.Thread(target=self._listen, args=[prints_rows], name="onceberg", daemon=True)
        self._listener.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def asks(self) -> Iterator[Ask]:
        """Yield each request for rows, until the child ends or is stopped."""
        while ask := self._asks.get():
            if self._stopping or self._process.poll() is not None:
                ask.socket.close()
            else:
                yield ask

    def wait(self) -> int:
        self._listener.join()
        return self._process.wait()

    def stop(self) -> None:
        """Tell the child to abandon its work."""
        self._stopping = True
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """Stop the child, if it is still at work, and wait until it has gone."""
        self.stop()
        try:
            self._listener.join(_GRACE_SECONDS)
        finally:
            if self._listener.is_alive():
                self._process.kill()
            self.wait()
            while not self._asks.empty():
                if ask := self._asks.get():
                    ask.socket.close()
            for each in (self._link, self.stdout, self._stderr):
                each.close()

    def _listen(self, prints_rows: bool) -> None:
        readers: dict[Any, Callable[[], bool]] = {self._link: self._read_link, self._stderr: self._read_stderr}
        if not prints_rows:
            readers[self.stdout] = self._read_stdout
        try:
            with selectors.DefaultSelector() as selector:
                for source, read in readers.items():
                    selector.register(source, selectors.EVENT_READ, read)
                # The link ends with the child. Its pipes may not, if an audit has left a process behind.
                while ready := selector.select(None if self._link in selector.get_map() else 0):
                    for key, _ in ready:
                        if not key.data():
                            selector.unregister(key.fileobj)
        finally:
            self.stop()
            self._asks.put(None)
            self._progress.clear()

    def _read_stdout(self) -> bool:
        data = os.read(self.stdout.fileno(), _CHUNK)
        self.output += data
        return bool(data)

    def _read_stderr(self) -> bool:
        """Pass on what commands and audits print, so that a notebook or a scheduler's log shows it."""
        data = os.read(self._stderr.fileno(), _CHUNK)
        if data:
            self._progress.clear()
            with suppress(OSError, ValueError):  # A closed log must not stop a write.
                print(self._decoder.decode(data), end="", file=sys.stderr, flush=True)
        return bool(data)

    def _read_link(self) -> bool:
        try:
            data, descriptors, _, _ = socket.recv_fds(self._link, _CHUNK, 64)
        except ConnectionError:
            return False
        for descriptor in descriptors:
            offered = socket.socket(fileno=descriptor)
            offered.set_inheritable(False)
            offered.setblocking(True)
            _sockets.add(offered)
            self._offered.append(offered)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            self._hear(json.loads(line))
        return bool(data)

    def _hear(self, event: dict[str, Any]) -> None:
        match event:
            case {"ask": times}:
                interval = (
                    Interval(*(datetime.fromisoformat(times[end]) for end in ("start", "end"))) if times else None
                )
                self._asks.put(Ask(interval, self._offered.popleft()))
            case {"progress": count}:
                self._progress.show(**count)
            case {"failure": failure}:
                self.failures.append(Failure(failure["code"], reword(failure["message"]), reword(failure["hint"])))
            case {"warning": warning}:
                self.warnings.append(TableWarning(**warning | {"message": reword(warning["message"])}))
            case {"note": note}:
                log.info("%s", reword(note))


def _start(verb: str, link: socket.socket, folder: str | None) -> subprocess.Popen[bytes]:
    """The arguments go over the link. The verb is here only for those who list processes."""
    environment = os.environ | {
        "ONCEBERG_PARENT_FD": str(link.fileno()),
        "PATH": os.pathsep.join([str(BINARY.parent), *os.get_exec_path()]),  # An audit may run onceberg.
    }
    return subprocess.Popen(
        [BINARY, verb],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=[link.fileno()],
        env=environment,
        cwd=folder,
    )
