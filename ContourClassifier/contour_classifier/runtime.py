"""Running networks on ONNX Runtime, with one thread for each call. No other module imports ONNX Runtime."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from .errors import InputError
from .progress import Progress, ignore_progress

Session = Any
"""An `onnxruntime.InferenceSession`; the library has no type annotations and is imported on first use."""

_max_thread_count = 8  # more threads would only contend for the GIL


def get_cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def set_thread_limit(count: int) -> None:
    """Use at most `count` threads from now on, as a worker process among others should."""
    global _max_thread_count
    _max_thread_count = count


@contextmanager
def create_thread_pool() -> Iterator[Executor]:
    """A thread for each core, so that one job's numpy work overlaps another's network. Exit cancels pending jobs."""
    threads = ThreadPoolExecutor(min(get_cpu_count(), _max_thread_count))
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)


def wait_for_results[Output](jobs: Sequence[Future[Output]], progress: Progress) -> list[Output]:
    """The jobs' results. `progress` is called on the caller's thread, and stops short of 1."""
    results = []
    for done, job in enumerate(jobs):
        progress(done / len(jobs))
        results.append(job.result())
    return results


def map_in_threads[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], progress: Progress = ignore_progress
) -> list[Output]:
    """Like `map`, on the threads of `create_thread_pool`."""
    with create_thread_pool() as threads:
        return wait_for_results([threads.submit(function, item) for item in items], progress)


def compute_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def open_network(path: Path, sha256: str) -> Session:
    """A session for the network at `path`, refused if the file is not the one its metadata describes."""
    content = path.read_bytes()
    if compute_checksum(content) != sha256:
        raise InputError(f"The network {path.name} is damaged: its checksum differs from the one in its metadata.")
    onnxruntime = _import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the networks are too small to split well; see `create_thread_pool`
    options.add_session_config_entry("session.use_env_allocators", "1")
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


@cache
def _import_onnxruntime() -> ModuleType:
    """Import ONNX Runtime without telemetry, and with one memory arena for all sessions."""
    # The variable prevents the uploader from starting, here and in child processes, but only before the first import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as ort

    # If another Slicer extension imported it first, this call suppresses the events of the sessions that follow.
    ort.disable_telemetry_events()
    memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({}))
    return ort
