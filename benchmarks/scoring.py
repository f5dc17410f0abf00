"""Errors against the truth, and Markdown tables of them."""

import time
from collections.abc import Callable, Iterable

import numpy as np
from scipy.optimize import linear_sum_assignment
from threadpoolctl import threadpool_limits


def wanted_labels(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The truth in the numbers of `labels`. A group that was missed gets a new number."""
    counts = np.zeros((truth.max() + 1, labels.max() + 1))
    np.add.at(counts, (truth, labels), 1)
    names = labels.max() + np.arange(len(counts))
    for true, found in np.transpose(linear_sum_assignment(-counts[1:, 1:])) + 1:
        if counts[true, found]:
            names[true] = found
    return np.where(truth > 0, names[truth], labels)


def error(truth: np.ndarray, labels: np.ndarray) -> float:
    """The percentage that is wrong or unassigned under the best matching. A truth of 0 is not counted."""
    return 100 * np.mean((wanted_labels(truth, labels) != labels)[truth > 0])


def error_by_confidence(confidence: np.ndarray, wrong: np.ndarray, edges: tuple[float, ...]) -> None:
    header("Confidence from", "Tracks", "Error, %")
    for number, edge in enumerate(edges, 1):
        inside = np.digitize(confidence, edges) == number
        row(str(edge), inside.sum(), 100 * np.mean(wrong, where=inside))


def time_ratios(name: str, ours: Callable, plain: Callable, cases: Iterable) -> None:
    """Our time over a plain script's, with one BLAS thread or all, whichever suits that. They take turns."""

    def clocks(work: Callable, case: object, threads: int | None) -> np.ndarray:
        with threadpool_limits(threads):
            start = np.array([time.perf_counter(), time.process_time()])
            work(case)
            return [time.perf_counter(), time.process_time()] - start

    turns = (ours, None), (plain, 1), (plain, None)
    totals = np.sum([[clocks(work, case, threads) for work, threads in turns] for case in cases], 0)
    header("Work", "Time over the plain script's", "CPU time over its")
    row(name, *totals[0] / totals[1 + totals[1:, 0].argmin()])


def row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def header(*cells: object) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
