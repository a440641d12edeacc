"""Jobs on the workers of a Dask scheduler.

Jobs depend on nothing that a worker holds in memory: what is large goes through a folder that all the machines share.
So any worker can take any job, and when one dies Dask has only its jobs to run again.
"""

import io
import pickle
import tempfile
import time
import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker
from threadpoolctl import threadpool_limits

from darkwake.files.errors import InputError
from darkwake.files.scratch import Scratch, SharedScratch, using_scratch
from darkwake.files.staging import staging
from darkwake.files.workers import Jobs, Result, Workers

VERSION = version("darkwake")
CONNECT_S = FIRST_WORKER_S = 5.0
"""The wait for the scheduler, and then for a first worker."""
DESERTED_S = 120.0
"""The wait for another worker, when the last one has gone in the middle of the work."""
_POLL_S = 1.0
_INLINE_BYTES = 1 << 20
"""A larger job or result goes by the shared folder, and not through the scheduler."""
_LOADING = Lock()
_Parcel = bytes | Path


class _Packer(cloudpickle.Pickler):
    """Packs a job with only the place of each shared object that it refers to."""

    def __init__(self, stream: io.BytesIO, shared: Sequence[object]) -> None:
        super().__init__(stream)
        self._places = {id(each): place for place, each in enumerate(shared) if each is not None}

    def persistent_id(self, obj: object) -> int | None:
        return self._places.get(id(obj))


class _Unpacker(pickle.Unpickler):
    shared: Sequence[object]

    def persistent_load(self, pid: int) -> object:
        return self.shared[pid]


def _put(folder: Path, content: bytes | memoryview) -> Path:
    with using_scratch(folder):
        (file := folder / uuid.uuid4().hex).write_bytes(content)
    return file


def _pack(thing: object, folder: Path, shared: Sequence[object] = ()) -> _Parcel:
    stream = io.BytesIO()
    (_Packer(stream, shared) if shared else cloudpickle.Pickler(stream)).dump(thing)
    return stream.getvalue() if stream.tell() < _INLINE_BYTES else _put(folder, stream.getbuffer())


def _unpack(parcel: _Parcel, shared: Sequence[object] = ()) -> Any:
    if isinstance(parcel, Path):
        with using_scratch(parcel.parent):
            parcel = parcel.read_bytes()
    unpacker = _Unpacker(io.BytesIO(parcel))
    unpacker.shared = shared
    return unpacker.load()


def _fault(folder: Path, ours: str) -> str | None:
    """Why this machine can't work for the client, if it can't."""
    if ours != VERSION:
        return f"runs darkwake {VERSION}, and this is {ours}. Install the same version on every machine"
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return (
            f"can't use {folder} ({error.strerror}). Set TMPDIR to a folder that every machine has at the same path, "
            "and run the workers as the same user"
        )
    return None


@lru_cache(maxsize=2)  # `generate` runs two kinds of job at once.
def _shared_in(file: Path, ours: str) -> Sequence[object]:
    if fault := _fault(file.parent, ours):
        raise InputError(f"A worker that joined the cluster {fault}.")
    objects = _unpack(file)
    # As in a local run, and as Dask's nanny does: a product that threads share is rounded otherwise, and they spin.
    threadpool_limits(1, "blas")
    return objects


def _work(job: _Parcel, shared: Path, ours: str) -> _Parcel:
    """Runs on a worker."""
    with _LOADING:
        objects = _shared_in(shared, ours)
    return _pack(_unpack(job, objects)(), shared.parent)


class Cluster(Workers):
    """The workers of a Dask scheduler, and a folder that they share with this machine."""

    remote = True

    def __init__(self, client: Client, address: str, folder: Path) -> None:
        self._client, self._address, self._folder = client, address, folder
        self._counted_s = -_POLL_S
        self._count_slots()

    def _count_slots(self) -> None:
        """Workers may come and go."""
        if time.monotonic() - self._counted_s > _POLL_S:
            with _reaching(self._address):
                self.slots, self._counted_s = sum(self._client.nthreads().values()), time.monotonic()

    def _result(self, future: Future, job: _Parcel) -> Any:
        # Dask's own timeout would break off a slow transfer each time, and it would wait for ever for a worker.
        fetcher = ThreadPoolExecutor(1)
        fetching, manned_s = fetcher.submit(future.result), time.monotonic()
        fetcher.shutdown(wait=False)
        while not wait([fetching], _POLL_S).done:
            self._count_slots()
            if self.slots:
                manned_s = time.monotonic()
            elif time.monotonic() - manned_s > DESERTED_S:
                raise InputError(f"The cluster at {self._address} has lost all its workers. Start some, and run again.")
        try:
            parcel = fetching.result()
        except KilledWorker as error:
            raise InputError(
                f"One job was on each of several workers of {self._address} when it died. "
                "Give them 2 GB of memory for each thread, and see their logs."
            ) from error
        except ImportError as error:
            raise InputError(f"A worker of {self._address} lacks a package ({error}). Install it there.") from error
        except CancelledError as error:
            raise InputError(f"Lost the Dask scheduler at {self._address}. See its log, and run again.") from error
        future.release()
        result = _unpack(parcel)
        for file in (job, parcel):
            if isinstance(file, Path):
                file.unlink()
        return result

    def run(self, jobs: Jobs[Result], shared: Sequence[object] = ()) -> Iterator[Result]:
        common = _put(self._folder, cloudpickle.dumps(list(shared)))
        running: deque[tuple[Future, _Parcel]] = deque()
        try:
            for job in jobs:
                packed = _pack(job, self._folder, shared)
                with _reaching(self._address):
                    future = self._client.submit(_work, packed, common, VERSION, key=f"darkwake-{uuid.uuid4().hex}")
                running.append((future, packed))
                self._count_slots()
                while running and (len(running) > 2 * self.slots or running[0][0].done()):
                    yield self._result(*running.popleft())
            while running:
                yield self._result(*running.popleft())
        finally:
            for future, _ in running:
                future.release()

    def scratch(self) -> Scratch:
        with using_scratch(self._folder):
            return SharedScratch(Path(tempfile.mkdtemp(dir=self._folder)))


@contextmanager
def _reaching(address: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Dask has no one kind of error for this, and raises some bare ones.
        raise InputError(
            f"Can't reach a Dask scheduler at {address} ({str(error).partition(chr(10))[0] or type(error).__name__}). "
            "Check that `dask scheduler` is running, and give the address that it prints: tcp://HOST:8786."
        ) from error


def _check(client: Client, address: str, folder: Path) -> None:
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_S)
    except TimeoutError:
        raise InputError(f"The scheduler at {address} has no workers. Start some: dask worker {address}") from None
    # A machine without this darkwake can't be sent `_fault`, but it can be sent this.
    for machine, theirs in client.run(version, "darkwake", on_error="return").items():
        if isinstance(theirs, ImportError) or (isinstance(theirs, str) and theirs != VERSION):
            has = f"runs darkwake {theirs}" if isinstance(theirs, str) else "has no darkwake"
            raise InputError(f"The worker {machine} {has}, and this is {VERSION}. Install that on every machine.")
    for machine, fault in client.run(_fault, folder, VERSION, on_error="return").items():
        if isinstance(fault, str):
            raise InputError(f"The worker {machine} {fault}.")
    try:
        client.run_on_scheduler(_fault, folder, VERSION)
    except (ImportError, AttributeError) as error:
        raise InputError(f"The scheduler at {address} lacks darkwake {VERSION}. Install that there too.") from error


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """The cluster, once it is known to have workers that run this darkwake and see our folder for temporary files."""
    if not address.strip():
        raise InputError("--cluster is empty. Give the address of a Dask scheduler, such as tcp://HOST:8786.")
    with ExitStack() as stack:
        with using_scratch(tempfile.gettempdir()):
            folder = stack.enter_context(staging(Path(tempfile.gettempdir()), 0o700))
        with _reaching(address):
            client = Client(address.strip(), timeout=CONNECT_S, set_as_default=False, name="darkwake")
            _check(stack.enter_context(closing(client)), address, folder)
        yield Cluster(client, address, folder)
