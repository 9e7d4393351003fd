"""Batches of work, shared between this process and others, and returned in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from spamfilter.text.mail import Mail

Batch = TypeVar("Batch")
Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_WORKERS = 8
"""One process reads for all of them, and cannot feed more."""
_WORTH_A_POOL = 6
_QUEUED = 3
"""Jobs that each other process has in hand."""
_BATCH_MESSAGES, _BATCH_BYTES = 320, 3 << 18
"""Enough to spread the cost of a batch. Over a dozen are under way at once, so larger ones cost memory."""


def cores() -> int:
    return min(MAX_WORKERS, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def batched(mails: Iterable[Mail]) -> Iterator[list[Mail]]:
    batch, size = [], 0
    for mail in mails:
        batch.append(mail)
        size += len(mail.content)
        if len(batch) == _BATCH_MESSAGES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def spread(
    work: Callable[[Job], Result], jobs: Iterable[tuple[Batch, Job]], workers: int | None
) -> Iterator[tuple[Batch, Result]]:
    """Each batch with the result of its job. Only a few are under way at once, and a short run starts no process.

    With `workers` None, every core is used where processes are forked. Any other start method runs the calling
    program again, which only that program can know to be safe.
    """
    _keep_freed_memory()
    jobs = iter(jobs)
    first = list(islice(jobs, _WORTH_A_POOL))
    if len(first) == _WORTH_A_POOL and workers is None:
        import multiprocessing

        method = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
        workers = cores() if method == "fork" and not multiprocessing.current_process().daemon else 1
    if len(first) < _WORTH_A_POOL or not workers or workers < 2:
        return ((batch, work(job)) for batch, job in chain(first, jobs))
    return _in_pool(work, chain(first, jobs), workers)


@contextmanager
def threaded(workers: int | None) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` for work that is mostly numpy's, and so gains from threads."""
    if (threads := workers or cores()) == 1:
        yield map
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _keep_freed_memory() -> None:
    """Once glibc has freed one large block, it stops returning the smaller ones to the system after each message."""
    np.empty(24 << 20, np.uint8)


def _in_pool(
    work: Callable[[Job], Result], jobs: Iterator[tuple[Batch, Job]], workers: int
) -> Iterator[tuple[Batch, Result]]:
    from concurrent.futures import Future

    from spamfilter.engine.pool import WorkerProcess

    with ExitStack() as stack:
        others = [stack.enter_context(closing(WorkerProcess(partial(_work_apart, work)))) for _ in range(workers - 1)]
        waiting: deque[tuple[Batch, Future[Result]]] = deque()
        ahead = deque(islice(jobs, _QUEUED))  # It runs short at the end, so that all processes finish together.
        while ahead:
            ahead.extend(islice(jobs, 1))
            batch, job = ahead.popleft()
            idlest = min(others, key=lambda worker: worker.load)
            if idlest.load < len(ahead):
                future = idlest.submit(job)
            else:  # The others have enough to go on with, and a job done here need not be sent anywhere.
                future = Future()
                future.set_result(work(job))
            waiting.append((batch, future))
            while waiting and (waiting[0][1].done() or len(waiting) > 2 * _QUEUED * workers):
                batch, future = waiting.popleft()
                yield batch, future.result()
        yield from ((batch, future.result()) for batch, future in waiting)


def _work_apart(work: Callable[[Job], Result], job: Job) -> Result:
    _keep_freed_memory()  # A process that was spawned has not inherited this.
    return work(job)
