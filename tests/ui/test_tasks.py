import threading

import pytest
from PySide6.QtWidgets import QMessageBox, QWidget

from inspector.host.errors import ThawpointError
from inspector.ui.tasks import Worker
from tests.ui.driving import click, settle, wait_for


@pytest.fixture
def owner(themed):
    widget = QWidget()
    yield widget
    widget.deleteLater()


def test_the_newest_request_wins(owner):
    worker, release, ended, results = Worker(owner), threading.Event(), threading.Event(), []
    worker.start(lambda job: (release.wait(), ended.set()), results.append)
    worker.start(lambda job: threading.current_thread(), lambda thread: results.append(thread))
    release.set()
    ended.wait()
    settle()
    assert len(results) == 1
    assert results[0] is not threading.current_thread()


def test_cancel_in_the_status_bar_stops_the_work(window):
    stopped, results = threading.Event(), []

    def work(job):
        job.on_cancel(stopped.set)
        job.progress(0.5, "half way")
        stopped.wait()

    worker = Worker(window)
    worker.start(work, results.append, label="Thinking…")
    wait_for(lambda: window.progress.isVisible() and "half way" in window.progress.label.text())
    click(window.progress, "Cancel")
    settle()
    assert (stopped.is_set(), results, worker.busy, window.progress.isVisible()) == (True, [], False, False)


def test_the_last_of_many_quick_reports_is_shown(owner):
    worker, first_shown, release, shown = Worker(owner), threading.Event(), threading.Event(), []

    def work(job):
        job.progress(0, "reading")
        first_shown.wait()
        for step in range(1, 1001):
            job.progress(step / 1000, "writing")
        release.wait()

    worker.progressed.connect(lambda *report: (shown.append(report), first_shown.set()))
    worker.start(work, lambda result: None)
    wait_for(lambda: (1, "writing") in shown)
    release.set()
    settle()
    assert (shown[0], shown[-1]) == ((0, "reading"), (1, "writing"))


def test_a_failure_is_a_plain_message(owner):
    def work(job):
        raise ThawpointError("<b>No</b> such file.")

    Worker(owner).start(work, print)
    assert wait_for(lambda: owner.findChild(QMessageBox)).text() == "<b>No</b> such file."


def test_a_fault_of_ours_is_reported_and_leaves_nothing_waiting(owner, qtbot):
    worker = Worker(owner)
    with qtbot.capture_exceptions() as caught:
        worker.start(lambda job: 1 / 0, print)
        settle()
    assert ([kind for kind, *_ in caught], worker.busy) == ([ZeroDivisionError], False)


def test_patient_jobs_take_turns_but_none_waits_for_ever(owner):
    release, begun = threading.Event(), []

    def work(job):
        begun.append(job)
        release.wait()

    first, second = Worker(owner, patient=True), Worker(owner, patient=True)
    for worker in (first, second):
        worker.start(work, str)
    wait_for(lambda: first.job.begun)
    assert not second.job.begun
    wait_for(lambda: len(begun) == 2)
    release.set()
    settle()
