"""One line of progress on standard error, for a terminal or a notebook."""

import os
import sys
import time

_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 20


def _is_watched() -> bool:
    in_notebook = any(kind.__module__.startswith("ipykernel.") for kind in type(sys.stderr).__mro__)
    return in_notebook or bool(sys.stderr) and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


class Progress:
    """With `shown` None, it is drawn only where a person watches."""

    def __init__(self, shown: bool | None) -> None:
        self._shown = _is_watched() if shown is None else shown
        self._width = 0
        self._drawn_at = 0.0

    def show(self, done: int, total: int, units: str) -> None:
        """A negative total is unknown."""
        if not self._shown or time.monotonic() - self._drawn_at < _REDRAW_SECONDS and done != total:
            return
        self._drawn_at = time.monotonic()
        if total > 0:
            bar = "█" * (_BAR_WIDTH * done // total)
            self._draw(f"|{bar:{_BAR_WIDTH}}| {done:,}/{total:,} {units}")
        else:
            self._draw(f"{done:,} {units}")

    def clear(self) -> None:
        if self._width:
            self._draw("", end="\r")

    def _draw(self, line: str, end: str = "") -> None:
        print(f"\r{line:{self._width}}", end=end, file=sys.stderr, flush=True)
        self._width = len(line)
