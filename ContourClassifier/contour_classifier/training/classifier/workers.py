"""Worker processes that share the training patients, and the generation of dataset shards in them."""

import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from ...cases import Case
from ..progress import iterate_with_progress
from .dataset import concatenate_datasets, extract_features, write_shard
from .synthesis import Patient, create_patient, generate_synthetic_sample

SHARD_SAMPLE_COUNT = 15
SLICES_PER_STRUCTURE = 5

_patients: Sequence[Patient] = ()


class _InlineExecutor(Executor):
    """Runs each task in `submit`."""

    def submit[**P, T](self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        future.set_result(function(*args, **kwargs))
        return future


@contextmanager
def create_executor(
    worker_count: int, patients: Sequence[Patient] = (), *, thread_count: int = 1, may_fork: bool = True
) -> Iterator[Executor]:
    """Start workers in which `get_patients` indexes `patients`. A single worker is this process."""
    if worker_count == 1:
        if patients:
            _set_patients(patients)
        yield _InlineExecutor()
        return
    # Forking shares the patients' distance fields without a copy, but is unsafe with CUDA or other threads.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" and may_fork else "spawn")
    executor = ProcessPoolExecutor(worker_count, context, _initialize_worker, (patients, thread_count))
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


def _initialize_worker(patients: Sequence[Patient], thread_count: int) -> None:
    torch.set_num_threads(thread_count)
    _set_patients(patients)


def _set_patients(patients: Sequence[Patient]) -> None:
    global _patients
    _patients = patients


def get_patients(indices: Sequence[int]) -> list[Patient]:
    return [_patients[index] for index in indices]


def collect_results[T](futures: Sequence[Future[T]], title: str) -> list[T]:
    return [future.result() for future in iterate_with_progress(futures, title)]


def read_patients(cases: Sequence[Case], worker_count: int) -> dict[Case, Patient]:
    """Read each of `cases` that contains an organ."""
    with create_executor(worker_count) as executor:
        patients = collect_results([executor.submit(create_patient, case) for case in cases], "Reading cases")
    return {case: patient for case, patient in zip(cases, patients, strict=True) if patient}


def submit_shards(
    executor: Executor,
    patient_indices: Sequence[int],
    sample_count: int,
    seed: Sequence[int],
    directory: Path,
    deadline: float = np.inf,
) -> list[Future[None]]:
    """Generate the missing shards of `directory`. Each has its own seed, so a resumed run generates the same ones.

    After `deadline`, a value of `time.time`, no shard but the first is started.
    """
    return [
        executor.submit(
            _generate_shard,
            patient_indices,
            min(SHARD_SAMPLE_COUNT, sample_count - start),
            [*seed, start],
            directory / f"{start:07}.npz",
            deadline if start else np.inf,
        )
        for start in range(0, sample_count, SHARD_SAMPLE_COUNT)
    ]


def list_shards(directory: Path) -> list[Path]:
    return sorted(directory.glob("[0-9]*.npz"))


def _generate_shard(patient_indices: Sequence[int], count: int, seed: list[int], path: Path, deadline: float) -> None:
    if not path.exists() and time.time() < deadline:
        patients, rng = get_patients(patient_indices), np.random.default_rng(seed)
        samples = [
            extract_features(generate_synthetic_sample(patients, rng), rng, SLICES_PER_STRUCTURE) for _ in range(count)
        ]
        write_shard(path, concatenate_datasets(samples))
