import doctest
import inspect
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import napari_gops as gops
from napari_gops.threads import on_one_blas_thread

SCRIPTED = [name for name in gops.__all__ if name != "show"]


@pytest.mark.parametrize("name", SCRIPTED)
def test_each_public_name_is_documented_and_its_examples_run(name):
    public = getattr(gops, name)
    assert inspect.getdoc(public)
    if inspect.isfunction(public):
        assert all(parameter in public.__doc__ for parameter in inspect.signature(public).parameters)
    for example in doctest.DocTestFinder().find(public, globs={"gops": gops, "np": np}):
        assert not doctest.DocTestRunner().run(example).failed


def test_blas_gets_its_threads_back_after_jobs_that_overlap():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    started, may_end = threading.Event(), threading.Event()

    @on_one_blas_thread
    def second_job():
        started.set()
        may_end.wait()

    @on_one_blas_thread
    def first_job():
        thread.start()
        started.wait()
        return blas_threads()

    with threadpool_limits(2, "blas"):
        before, thread = blas_threads(), threading.Thread(target=second_job)
        during = first_job()
        may_end.set()
        thread.join()
        assert 1 in during
        assert blas_threads() == before
