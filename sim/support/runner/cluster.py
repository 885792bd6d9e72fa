"""Workers on a Dask cluster. Everything that they need travels through the scheduler."""

import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from channels import plugins

_CONNECT_S = 5
_TASKS_PER_WORKER = 4
_ONE_AT_A_TIME = threading.Lock()  # Sionna draws from one global generator, so a worker's threads take turns.


class _Parcel:
    """A pickled job. A worker opens it once and keeps the job for as long as Dask keeps the parcel."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return _Parcel, (self._content,)

    @cached_property
    def opened(self) -> tuple[Callable[[Any], Any], dict[str, type]]:
        return pickle.loads(self._content)


def _work(parcel: _Parcel, task: bytes) -> bytes:
    from sim.support.runner.journal import pack  # The scheduler imports this module too, and needs no PyTorch.

    with _ONE_AT_A_TIME:
        job, classes = parcel.opened
        plugins.loaded.update(classes)
        return pack(job(pickle.loads(task)))


def _pickled(value: object) -> bytes:
    """A user's classes from the current folder go with their code, since workers may not have that folder."""
    import cloudpickle

    for module in (sys.modules[kind.__module__] for kind in plugins.loaded.values()):
        if Path(str(module.__file__)).parent == Path.cwd():
            cloudpickle.register_pickle_by_value(module)
    return cloudpickle.dumps(value)


class _Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._job = None
        self._parcel = None

    def room(self) -> int:
        return _TASKS_PER_WORKER * max(1, len(self._client.nthreads()))

    def start(self, job: Any, task: Any) -> Callable[[], bytes]:
        if job is not self._job:
            # As the result of a task, unlike scattered data, the parcel outlives every worker that holds it.
            self._parcel = self._client.submit(_Parcel, _pickled((job, plugins.loaded)), pure=False)
            self._job = job
        return self._client.submit(_work, self._parcel, _pickled(task), pure=False).result


@contextmanager
def join_cluster(address: str) -> Iterator[_Cluster]:
    """The workers of the scheduler at `address`. They may come and go; while there are none, a sweep waits."""
    try:
        import dask
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise ValueError('--scheduler needs Dask: run `pip install ".[cluster]"`') from error
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"no Dask scheduler answers at {address}: {error}") from error
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            yield _Cluster(client)
        except (CancelledError, KilledWorker) as error:
            raise OSError(
                f"the cluster at {address} gave up a task; run the command again to resume: {error}"
            ) from error
