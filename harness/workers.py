"""Run independent jobs here, on the local cores or on a dask cluster, with the same results."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

from virtual_rig.errors import InputError, RigError, import_extra

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_MAX_BATCH = 25
_BATCHES_PER_WORKER = 4
_QUEUED_ON_A_CLUSTER = 256
_CONNECT_TIMEOUT_S = 10


@dataclass(frozen=True)
class Workers:
    """``jobs`` local processes, or the cluster behind ``scheduler``."""

    jobs: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.jobs <= 512:
            raise InputError(f"--jobs is {self.jobs}; give 1 to 512")

    def map(
        self, work: Callable[[Item], Answer], items: Iterable[Item], count: int
    ) -> Iterator[Answer]:
        """Yield the answers for ``count`` items as they are finished, in any order."""
        if not self.scheduler and min(self.jobs, count) <= 1:
            with threadpool_limits(1):
                yield from map(work, items)
            return
        shares = _BATCHES_PER_WORKER * (16 if self.scheduler else self.jobs)
        size, remaining = max(1, min(_MAX_BATCH, count // shares)), iter(items)
        batches = iter(lambda: list(itertools.islice(remaining, size)), [])
        spread = self._on_cluster if self.scheduler else self._on_cores
        for answers in spread(work, batches):
            yield from answers

    def _on_cores(self, work: Callable, batches: Iterator[list]) -> Iterator[list]:
        from joblib import Parallel, delayed, parallel_config

        with parallel_config("loky", inner_max_num_threads=1):
            parallel = Parallel(self.jobs, batch_size=1, return_as="generator_unordered")
            yield from parallel(delayed(_work_on)(work, batch) for batch in batches)

    def _on_cluster(self, work: Callable, batches: Iterator[list]) -> Iterator[list]:
        distributed = import_extra("distributed", extra="cluster")
        try:
            client = distributed.Client(
                self.scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise RigError(f"no dask scheduler answers at {self.scheduler}: {error}") from None
        with client:
            # A task, not scattered data, so that the cluster can make it again if a worker dies.
            shared = client.submit(lambda: work, pure=False)
            futures = (client.submit(_work_on, shared, batch, pure=False) for batch in batches)
            pending = distributed.as_completed(
                itertools.islice(futures, _QUEUED_ON_A_CLUSTER), loop=client.loop
            )
            for future in pending:
                yield future.result()
                pending.update(list(itertools.islice(futures, 1)))


def _work_on(work: Callable[[Item], Answer], batch: list[Item]) -> list[Answer]:
    # Sums depend on the number of threads in their last bits.
    with threadpool_limits(1):
        return [work(item) for item in batch]


def local_cores() -> int:
    from joblib import cpu_count

    return cpu_count(only_physical_cores=False)
