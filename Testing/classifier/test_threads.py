import threading

import pytest

from contour_classifier.progress import ignore_progress
from contour_classifier.runtime import map_in_threads


def test_outcomes_keep_their_order_and_progress_stays_on_the_callers_thread():
    callers = set()
    assert map_in_threads(str, range(50), lambda fraction: callers.add(threading.get_ident())) == list(
        map(str, range(50))
    )
    assert callers == {threading.get_ident()}


def test_an_items_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_in_threads(lambda item: 1 / item, [1, 0, 2], ignore_progress)


def test_cancelling_drops_the_items_not_yet_begun():
    started_items = []

    def process_slowly(item):
        started_items.append(item)
        threading.Event().wait(0.05)

    with pytest.raises(ZeroDivisionError):
        map_in_threads(process_slowly, range(500), lambda fraction: 1 / 0)
    assert len(started_items) < 500
