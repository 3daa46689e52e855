"""Airflow 3: an operator, and the decorator `@task.onceberg`, that write a task's data interval exactly once."""

import dataclasses
import inspect
import threading
from collections.abc import Callable, Sequence
from typing import Any

from airflow.exceptions import AirflowException, AirflowFailException
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import BaseHook, BaseOperator, Context, get_current_context
from airflow.sdk.bases.decorator import DecoratedOperator, TaskDecorator, task_decorator_factory
from airflow.sdk.log import mask_secret

from . import _flags
from ._child import Interval
from ._errors import LASTING, Rejected
from ._write import Rows, write, write_lazily
from .options import WriteOptions
from .results import Result

__all__ = ["OncebergWriteOperator", "onceberg_task"]

_INTERVAL = {"date", "start", "end", "through"}


class _Writing(BaseOperator):
    """What the operator and the decorator share."""

    template_fields: Sequence[str] = ("table", "options")
    ui_color = "#d6ecf7"

    def __init__(
        self,
        *,
        table: str,
        options: WriteOptions | None = None,
        conn_id: str | None = None,
        retry_rejected: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.table = table
        self.options = options or {}
        self.conn_id = conn_id
        self.retry_rejected = retry_rejected
        self._writing_in: int | None = None

    def _write(self, context: Context, do: Callable[[dict[str, Any]], Result]) -> dict[str, Any]:
        options = self._options(context)
        try:
            _flags.flags(WriteOptions, options)
        except (TypeError, ValueError) as error:
            raise AirflowFailException(f"options: {error}") from None
        self._writing_in = threading.get_ident()
        try:
            result = do(options)
        except LASTING as error:
            if self.retry_rejected and isinstance(error, Rejected):
                raise
            raise AirflowFailException(f"{type(error).__name__}: {error}") from error
        finally:
            self._writing_in = None
        self.log.info("%s %s: %s rows, snapshot %s", result.status, result.run_id, result.rows, result.snapshot_id)
        return dataclasses.asdict(result)

    def _options(self, context: Context) -> dict[str, Any]:
        task = context["ti"]
        options: dict[str, Any] = {"attempt": f"{task.dag_id}/{task.task_id}/{task.run_id}/try={task.try_number}"}
        if not _INTERVAL & self.options.keys() and self.options.get("mode") not in ("dynamic", "overwrite"):
            options["start"] = context.get("data_interval_start")
            options["end"] = context.get("data_interval_end")
        options |= self.options
        if self.conn_id:
            properties = BaseHook.get_connection(self.conn_id).extra_dejson
            mask_secret(properties)
            options["property"] = properties | dict(options.get("property") or {})
        return options

    def on_kill(self) -> None:
        """Airflow calls this in its handler of SIGTERM, and lets the task go on. Raising here ends the write."""
        if self._writing_in == threading.get_ident():
            raise AirflowException("the task was stopped")


class OncebergWriteOperator(_Writing):
    """Write the task's data interval, and return the result's fields as its XCom.

    :param table: as for `onceberg.write`. Templated.
    :param rows: paths, which are templated, or a function that returns the rows of an Interval.
    :param command: in the place of rows, the words of a command that prints them. Templated.
    :param options: the keywords of `onceberg.write`. Templated. An interval here is taken over the task's.
    :param conn_id: a connection whose extras are the properties of the catalog or its storage.
    :param retry_rejected: let Airflow retry a rejected input, such as a file that may still arrive.
    """

    template_fields: Sequence[str] = (*_Writing.template_fields, "rows", "command")

    def __init__(
        self,
        *,
        rows: Rows | Callable[[Interval], Rows | None] | None = None,
        command: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        # Airflow would call a function in a templated field, with its own arguments.
        self.function = rows if callable(rows) else None
        self.rows = None if callable(rows) else rows
        self.command = command

    def execute(self, context: Context) -> dict[str, Any]:
        rows = self.function or self.rows
        return self._write(context, lambda options: write(rows, self.table, command=self.command, **options))


class _WriteTask(DecoratedOperator, _Writing, PythonOperator):
    custom_operator_name = "@task.onceberg"
    template_fields: Sequence[str] = (*_Writing.template_fields, *PythonOperator.template_fields)

    def __init__(self, *, python_callable: Callable[..., Any], op_args: Any, op_kwargs: Any, **kwargs: Any) -> None:
        if inspect.iscoroutinefunction(python_callable):  # Airflow would await it, and nothing would be written.
            raise TypeError("@task.onceberg takes a plain function. Call asyncio.run in it")
        function = {"python_callable": python_callable, "op_args": op_args, "op_kwargs": op_kwargs}
        super().__init__(kwargs_to_upstream=function, **function, **kwargs)

    def execute_callable(self) -> dict[str, Any]:
        # Airflow's own way of calling would use up a generator, and throw its rows away.
        def produce(_: Interval | None) -> object:
            return self.python_callable(*self.op_args, **self.op_kwargs)

        return self._write(get_current_context(), lambda options: write_lazily(produce, self.table, options, None))


def onceberg_task(
    python_callable: Callable[..., Rows | None] | None = None, multiple_outputs: bool = False, **kwargs: Any
) -> TaskDecorator:
    """`@task.onceberg(table=...)`: write what the function returns. The keywords are those of the operator."""
    return task_decorator_factory(
        python_callable=python_callable,
        multiple_outputs=multiple_outputs,
        decorated_operator_class=_WriteTask,
        **kwargs,
    )
