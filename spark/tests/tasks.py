"""Runs the package's task code in this process, for tests that choose ids or try many inputs."""

from types import SimpleNamespace
from unittest.mock import patch

from accumulus._task import measured
from accumulus._transport import Inbox
from accumulus.spark import Total
from pyspark import TaskContext


def same(row):
    return row


def run_task(measures, rows, inbox, *, partition=0, stage=0, task=0):
    """Yields the rows that the job would get."""
    context = SimpleNamespace(stageId=lambda: stage, taskAttemptId=lambda: task)
    with patch.object(TaskContext, "get", return_value=context):
        yield from measured(measures, SimpleNamespace(add=inbox.extend), partition, rows)


def total_of(measure, *partitions):
    inbox = Inbox()
    for index, rows in enumerate(partitions):
        list(run_task([measure], rows, inbox, partition=index, task=index))
    return Total(inbox, len(partitions), measure)
