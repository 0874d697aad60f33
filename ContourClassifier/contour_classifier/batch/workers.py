"""Running one function over many jobs, in local processes or on a Dask cluster, where any worker may fail."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any, BinaryIO

from ..errors import InputError
from ..progress import Progress
from ..runtime import get_cpu_count, set_thread_limit

MAX_ATTEMPT_COUNT = 2
JOB_TIMEOUT_S = 1800
POLL_INTERVAL_S = 0.1
CONNECT_TIMEOUT_S = 10

_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "1"
)
_WORKER_SCRIPT = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import run_worker; run_worker()"
_WORKER_LOST_MESSAGE = "The worker crashed or hung on it, more than once."
_CREATION_FLAGS = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def run_all[Item](
    function: Callable[[Any], Any],
    pending: deque[Item],
    create_job: Callable[[Item], object],
    *,
    workers: int | None,
    scheduler: str | None,
    progress: Progress,
) -> Generator[tuple[Item, Any], None, None]:
    """Yield each item with the value that `function` returned, or the exception that it raised, for the item's job.

    At most two jobs for each worker exist at a time, so memory does not grow with the item count.

    Args:
        function: A module-level function, called in a worker with one job.
        pending: The items that have no job yet. The caller may append to it while iterating.
        create_job: Creates the picklable job of an item.
        workers: The number of local processes; None means one for each core.
        scheduler: The address of a Dask scheduler to use instead of local processes.
        progress: Called at least every `POLL_INTERVAL_S`. If it raises, the workers are killed.
    """
    with _connect_to_cluster(scheduler) if scheduler else _start_local_pool(workers) as (executor, get_capacity):
        running: dict[Future, Item] = {}
        completed_count = 0
        while pending or running:
            for _ in range(min(len(pending), 2 * get_capacity() - len(running))):
                item = pending.popleft()
                running[executor.submit(_run_job, function, create_job(item))] = item
            for future in wait(running, POLL_INTERVAL_S, FIRST_COMPLETED).done:
                error = future.exception()
                if type(error).__name__ == "KilledWorker":
                    error = InputError(_WORKER_LOST_MESSAGE)
                yield running.pop(future), error or future.result()
                completed_count += 1
            progress(completed_count / (completed_count + len(running) + len(pending)))


def _run_job(function: Callable[[Any], Any], job: object) -> object:
    """Return exceptions as values: a worker would log a raised one, and its message may quote patient data."""
    set_thread_limit(1)
    try:
        return function(job)
    except Exception as error:
        return error.with_traceback(None)


@contextmanager
def _connect_to_cluster(address: str) -> Iterator[tuple[Executor, Callable[[], int]]]:
    try:
        from distributed import Client
        from distributed.comm import resolve_address
    except ImportError:
        raise InputError('A scheduler needs Dask: install contour-classifier with its "cluster" extra.') from None
    try:
        resolve_address(address)  # A client that is given a malformed address hangs when it is garbage-collected.
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}.") from None

    def get_capacity() -> int:
        try:
            return max(sum(client.nthreads().values()), 1)
        except (OSError, RuntimeError):
            raise InputError("The Dask scheduler was lost; run again to resume.") from None

    with client:
        yield client.get_executor(pure=False), get_capacity


@contextmanager
def _start_local_pool(worker_count: int | None) -> Iterator[tuple[Executor, Callable[[], int]]]:
    worker_count = worker_count or get_cpu_count()
    pool = _ProcessPool(worker_count)
    try:
        yield pool, lambda: worker_count
    finally:
        pool.stop_workers()


class _ProcessPool(ThreadPoolExecutor):
    """An executor in which each thread sends its jobs to one worker process.

    `ProcessPoolExecutor` would fail every job when one worker exits, import the caller's script again in each
    worker (Slicer's console has none), and leave its workers running when the parent is killed.
    """

    def __init__(self, worker_count: int) -> None:
        super().__init__(worker_count)
        self._processes: dict[int, subprocess.Popen] = {}
        self._lock = threading.Lock()
        self._is_stopped = False

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future:
        return super().submit(self._send_request, pickle.dumps((function, arguments)))

    def stop_workers(self) -> None:
        with self._lock:
            self._is_stopped = True
            for process in self._processes.values():
                _kill_process_tree(process)
        self.shutdown(cancel_futures=True)
        for process in self._processes.values():
            _close_process(process)

    def _send_request(self, request: bytes) -> object:
        for _ in range(MAX_ATTEMPT_COUNT):
            process = self._get_thread_process()
            assert process.stdin and process.stdout
            watchdog = threading.Timer(JOB_TIMEOUT_S, _kill_process_tree, [process])
            watchdog.start()
            try:
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                _close_process(process)
            finally:
                watchdog.cancel()
        return InputError(_WORKER_LOST_MESSAGE)

    def _get_thread_process(self) -> subprocess.Popen:
        with self._lock:
            if self._is_stopped:
                raise InputError("The run was stopped.")
            process = self._processes.get(threading.get_ident())
            if process is None or process.returncode is not None:
                process = self._processes[threading.get_ident()] = subprocess.Popen(
                    [sys.executable, "-c", _WORKER_SCRIPT, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | _SINGLE_THREAD_ENVIRONMENT,
                    start_new_session=True,
                    creationflags=_CREATION_FLAGS,
                )
            return process


def _kill_process_tree(process: subprocess.Popen) -> None:
    """Kill `process` and its children: in Slicer, `sys.executable` is a launcher whose child is the worker."""
    if process.returncode is not None:  # its ID may have been reused
        return
    if sys.platform == "win32":
        command = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
        subprocess.run(command, capture_output=True, check=False, creationflags=_CREATION_FLAGS)
    else:
        with suppress(ProcessLookupError, PermissionError):  # macOS raises the latter for a zombie
            os.killpg(process.pid, signal.SIGKILL)


def _close_process(process: subprocess.Popen) -> None:
    with suppress(OSError), process:
        _kill_process_tree(process)


def run_worker() -> None:
    """Execute the requests on standard input, and write each result to standard output."""
    request_stream, response_stream = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1):  # Libraries must neither read from nor print to the pipes.
        os.dup2(null_descriptor, descriptor)
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_read_requests, args=[request_stream, requests], daemon=True).start()
    with suppress(OSError):
        while True:
            function, arguments = pickle.loads(requests.get())
            response_stream.write(pickle.dumps(function(*arguments)))
            response_stream.flush()


def _read_requests(stream: BinaryIO, requests: SimpleQueue[bytes]) -> None:
    """Queue requests until the pipe closes, as it does when the parent exits. Then exit, even during a job."""
    try:
        while True:
            requests.put(pickle.load(stream))
    finally:
        os._exit(0)
