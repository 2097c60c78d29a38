from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from napari_markov.core.blas import single_threaded_blas


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_the_limit_outlasts_the_call_that_began_it_and_then_ends():
    if (before := blas_threads()) <= {1}:
        pytest.skip("BLAS has one thread anyway.")
    with single_threaded_blas():  # this thread lives on, and must not keep others from setting the limit
        assert blas_threads() == {1}
    early, late = single_threaded_blas(), single_threaded_blas()
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        first.submit(early.__enter__).result()
        second.submit(late.__enter__).result()
        first.submit(early.__exit__, None, None, None).result()
        assert second.submit(blas_threads).result() == {1}
        second.submit(late.__exit__, None, None, None).result()
        assert blas_threads() == before
