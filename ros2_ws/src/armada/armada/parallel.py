"""Independent jobs on this computer's cores, or on a Ray cluster."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from logging import ERROR
from typing import Any

from armada.errors import ConfigError
from armada.extras import require_extra
from armada.ipc.children import SINGLE_THREADED


def map_jobs[Job, Result](
    function: Callable[[Job], Result], jobs: Iterable[Job], ray_address: str | None = None
) -> Iterator[Result]:
    """Results in the order of `jobs`, one core a job. Everything passed must be picklable.

    A worker serves many jobs, so a cached function can keep what is slow to build.
    """
    if ray_address:
        yield from _on_ray(function, jobs, ray_address)
    elif jobs := list(jobs):
        workers = min(len(os.sched_getaffinity(0)), len(jobs))
        no_ctrl_c = (signal.SIGINT, signal.SIG_IGN)  # Leaving the block ends the workers.
        with multiprocessing.get_context("fork").Pool(workers, signal.signal, no_ctrl_c) as pool:
            yield from pool.imap(function, jobs)


def _on_ray[Job, Result](
    function: Callable[[Job], Result], jobs: Iterable[Job], address: str
) -> Iterator[Result]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    require_extra("ray")
    import ray

    try:
        ray.init(address, runtime_env={"env_vars": dict(SINGLE_THREADED)}, logging_level=ERROR)
    except (ConnectionError, ValueError) as error:
        raise ConfigError(
            f"Cannot join a Ray cluster at {address} ({error}). Give the HOST:PORT that "
            "`ray start --head` printed."
        ) from None
    try:
        remote: Any = ray.remote(lambda job: function(job))
        for pending in [remote.remote(job) for job in jobs]:
            yield ray.get(pending)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    finally:
        ray.shutdown()
