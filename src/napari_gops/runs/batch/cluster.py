"""Running tasks on a Dask cluster. Its workers need napari-gops, and the files under the same paths."""

import pickle
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from typing import Any

from napari_gops.installing import advice_for_workers, extra_command
from napari_gops.progress import Progress
from napari_gops.runs.batch.core_share import sharing_cores
from napari_gops.runs.batch.plan import Task
from napari_gops.runs.batch.tasks import Outcome, attempt, why_not_here
from napari_gops.runs.batch.workers import HEARTBEAT, StoppedBy, lost
from napari_gops.version import __version__

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 15  # enough for a worker that has crashed to start again


def on_cluster(tasks: list[Task], scheduler: str, progress: Progress) -> Generator[Outcome, None, None]:
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError(f"A cluster needs Dask. Install it with `{extra_command('cluster')}`.") from error
    progress.report("Connecting")
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"No Dask scheduler answers at {scheduler} ({error}). Check the address.") from error
    with client:  # closing it releases the tasks, which stops those that are running
        yield from _outcomes(client, tasks, progress)


def _outcomes(client: Any, tasks: list[Task], progress: Progress) -> Generator[Outcome, None, None]:
    def submit(task: Task, **where: Any) -> Any:
        arguments = pickle.dumps(task), __version__, slots, len(tasks)
        return client.submit(_portable_attempt(), *arguments, pure=False, **where)

    slots = _workers(client)
    unfit: dict[str, str] = {}
    running, staffed_at = {submit(task): task for task in tasks}, time.monotonic()
    while running:
        if workers := _workers(client):
            staffed_at = time.monotonic()
        elif time.monotonic() > staffed_at + WORKERLESS_SECONDS:
            raise OSError(
                f"The Dask scheduler has had no worker for {WORKERLESS_SECONDS} seconds. Start one with "
                f"`dask worker {client.scheduler.address}`, and run this again."
            )
        progress.report("Files" if workers else "Waiting for a worker", len(tasks) - len(running), len(tasks))
        for future in [future for future in running if future.done()]:
            task = running.pop(future)
            try:
                worker, fault, remedy, outcome = future.result()
            except Exception as error:
                yield lost(task, error)
                continue
            if not fault:
                yield _as_seen_from_here(pickle.loads(outcome)._replace(task=task))
                continue
            was_known, unfit[worker] = worker in unfit, fault
            if fit := workers.keys() - unfit.keys():
                running[submit(task, workers=sorted(fit), allow_other_workers=not was_known)] = task
            else:
                remedy = remedy or f"Install napari-gops {__version__} on the workers. {advice_for_workers()}"
                yield Outcome(task, "failed", error=f"The worker at {worker} {fault}. {remedy}")
        time.sleep(HEARTBEAT)


def _workers(client: Any) -> dict[str, int]:
    """By its address, how many tasks each runs at once."""
    if client.status == "running":
        with suppress(OSError):
            return client.nthreads()
    raise OSError("The Dask scheduler has stopped answering. Start it, and run this again.")


def _as_seen_from_here(outcome: Outcome) -> Outcome:
    if outcome.status == "done" and not all(path.exists() for path in outcome.made):
        fault = (
            "The worker wrote its results where this machine cannot see them. Give a shared output folder."
        )
        return Outcome(outcome.task, "failed", error=fault)
    return outcome


def _portable_attempt() -> Callable[..., tuple[str, str, str, bytes]]:
    """An inner function travels as its own code, so the scheduler need import nothing of ours."""

    def segment(
        task: bytes, version: str, slots: dict[str, int], n_tasks: int
    ) -> tuple[str, str, str, bytes]:
        """The worker's address, why it is unfit if it is, any remedy that it knows of, and the outcome."""
        from importlib import import_module

        address = import_module("distributed").get_worker().address
        try:
            if (own := import_module("napari_gops").__version__) != version:
                return address, f"has napari-gops {own}", "", b""
            module = import_module("napari_gops.runs.batch.cluster")
        except ImportError as error:
            return address, f"cannot import napari-gops ({error})", "", b""
        if reason := module.why_not_on_worker(task):
            return address, "cannot run a detector", reason, b""
        return address, "", "", module.attempt_on_worker(task, slots, n_tasks)

    return segment


def why_not_on_worker(pickled: bytes) -> str | None:
    return why_not_here(pickle.loads(pickled))


def attempt_on_worker(pickled: bytes, slots: Mapping[str, int], n_tasks: int) -> bytes:
    """Dask cannot stop a task that is running, so the task looks whether it is still wanted."""
    from distributed import get_worker
    from distributed.comm import get_address_host

    task: Task = pickle.loads(pickled)
    if missing := next((path for path in task.paths if not path.exists()), None):
        fault = f"{missing} does not exist on the worker, which must see the files under the same paths."
        return pickle.dumps(Outcome(task, "failed", error=fault))
    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    host = get_address_host(worker.address)
    n_here = worker.state.nthreads
    n_on_machine = sum(count for address, count in slots.items() if get_address_host(address) == host)
    with sharing_cores(min(n_here, n_tasks), min(max(n_here, n_on_machine), n_tasks)):
        return pickle.dumps(attempt(task, StoppedBy(lambda: state.state == "cancelled")))
