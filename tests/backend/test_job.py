import threading
import time

import pytest

from napari_markov.core.job import start_job


@pytest.mark.parametrize("workers", [1, 3])
def test_nested_work_keeps_its_order_and_reports_on_the_calling_thread(workers):
    reports = []
    with start_job(workers, lambda done: reports.append((done, threading.get_ident()))) as job:
        table = job.divide(lambda a, part: part.map(lambda b: a * b, range(4)), range(5))
    assert table == [[a * b for b in range(4)] for a in range(5)]
    fractions, threads = zip(*reports, strict=True)
    assert set(threads) == {threading.get_ident()}
    assert list(fractions) == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


def spin(item, job):
    if item == "bad":
        raise KeyError(item)
    job.advance(0.1)
    while True:
        time.sleep(0.001)
        job.checkpoint()


def interrupt(done):
    if done > 0:
        raise KeyError("stop")


@pytest.mark.parametrize(("items", "progress"), [(["good", "bad"], None), (["good"] * 9, interrupt)])
def test_an_error_in_a_task_or_in_progress_stops_every_thread(items, progress):
    with pytest.raises(KeyError), start_job(2, progress) as job:
        job.divide(spin, items)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("napari-markov_")]
