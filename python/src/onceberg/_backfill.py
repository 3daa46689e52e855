"""Write a range as one run for each interval."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Unpack

from . import _flags
from ._call import Producer, arguments, call, conclude, with_json
from ._child import Ask, Child, Interval
from ._errors import Error, Invalid, Rejected
from ._flags import Location
from ._frames import Files, Frame, is_files
from ._stream import send
from ._write import external_input, is_function, no_input, producer_of
from .options import BackfillOptions
from .results import Result

_MOST_NAMED = 5
# What the function raised, by the start of its interval.
_Raised = dict[datetime, BaseException]


@_flags.listed
def backfill(
    rows: Callable[[Interval], Frame | None] | Frame | Files | None,
    table: Location,
    *,
    command: Sequence[Location] | None = None,
    progress: bool | None = None,
    **options: Unpack[BackfillOptions],
) -> list[Result]:
    """Write a range as the runs that write would make day by day, and return their results in order of time.

    A function is called only for the intervals that the table lacks, and may return None for no rows. It runs in this
    thread, or with `jobs` in that many threads. A frame or a file is read once, and split by day.

    A run that fails does not stop the others, unless they merge. The earliest failure is raised at the end.
    """
    args = arguments("backfill", table, BackfillOptions, options)
    raised: _Raised = {}
    try:
        if rows is None or command is not None or is_files(rows):
            results = call(args + external_input(rows, command), Result, no_input, progress=progress)
        elif is_function(rows):
            results = _from_function([*args, "-"], producer_of(rows), options, progress, raised)
        else:
            results = call([*args, "-"], Result, producer_of(rows), progress=progress)
    except Error as error:
        failure = _earliest_failure(error, raised)
    else:
        return _in_order(results)
    raise failure


def _from_function(
    args: list[str], producer: Producer, options: BackfillOptions, progress: bool | None, raised: _Raised
) -> list[Result]:
    jobs = options.get("jobs") or 1

    def answer(ask: Ask, caught: type[BaseException]) -> None:
        assert ask.interval
        try:
            send(ask, producer)
        except caught as error:
            raised[ask.interval.start] = error

    threads = ThreadPoolExecutor(max(jobs, 1), "onceberg-backfill")
    try:
        with Child(with_json(args), by_interval=True, progress=progress) as child:
            for ask in child.asks():
                if raised and options.get("mode") == "merge":
                    ask.socket.close()  # The binary reads ahead, but will land no merge after one that failed.
                elif jobs == 1:
                    answer(ask, Exception)
                else:
                    threads.submit(contextvars.copy_context().run, answer, ask, BaseException)
            threads.shutdown()
            return conclude(child, args, Result)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # Ctrl-C does not wait for the function.


def _in_order(results: list[Result]) -> list[Result]:
    """Leave out the line that tells why the whole backfill failed."""
    return sorted((result for result in results if result.run_id and result.start), key=_start_of)


def _start_of(result: Result) -> datetime:
    return datetime.fromisoformat(result.start or "")


def _earliest_failure(error: Error, raised: _Raised) -> BaseException:
    as_a_whole = any(not result.run_id for result in error.results)
    error.results = _in_order(error.results)
    failed = [result for result in error.results if result.error]
    if as_a_whole or not failed or isinstance(error, Invalid):
        return error
    first = failed[0]
    error.message = f"{first.run_id}: {first.error}"
    error.hint = first.hint or ""
    failure = raised.get(_start_of(first), error) if isinstance(error, Rejected) else error
    names = ", ".join(result.run_id for result in failed[:_MOST_NAMED]) + ", ..." * (len(failed) > _MOST_NAMED)
    failure.add_note(f"{len(failed)} of {len(error.results)} runs failed: {names}. The same call again retries them.")
    return failure
