"""A section's status line, which runs a background job with progress and Cancel, and shows messages and errors."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from ..errors import InputError
from ..progress import Progress
from . import controls
from .controls import ERROR, INFO, WARNING, Tint

POLL_TIMEOUT_S = 0.04
MIN_MINUTES_FOR_ESTIMATE = 0.2


class BackgroundJob:
    """`function`, running on its own thread. It must use neither MRML nor Qt."""

    def __init__(self, function: Callable[[Progress], Any], on_success: Callable[[Any], None]) -> None:
        self.on_success, self.progress_fraction, self.is_canceled = on_success, 0.0, False
        self.future: Future[Any] = Future()
        self.thread = threading.Thread(target=self._run_function, args=[function], daemon=True)
        self.thread.start()

    def _run_function(self, function: Callable[[Progress], Any]) -> None:
        try:
            self.future.set_result(function(self._report_progress))
        except Exception as error:
            self.future.set_exception(error)

    def _report_progress(self, progress_fraction: float) -> None:
        if self.is_canceled:
            raise CancelledError
        self.progress_fraction = progress_fraction


class StatusLine:
    """`on_change` is called after every action, and whenever a job starts or ends."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._job: BackgroundJob | None = None
        self._clock = qt.QElapsedTimer()
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._poll_job)
        self.bar = qt.QProgressBar()
        self.cancel_button = controls.create_button(_("Cancel"), _("Stop this work."), self.cancel_job)
        self.message = controls.MessageLabel()
        self._progress = controls.create_row(self.bar, self.cancel_button)
        self.widget = controls.create_column(self._progress, self.message.widget)
        self.show_message("")

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def show_message(self, text: str, tint: Tint = INFO) -> None:
        self.message.show_message(text, tint)
        self._progress.visible = self.is_busy
        self.widget.visible = self.is_busy or bool(text)

    def create_button(self, text: str, tooltip: str, action: Callable[[], object]) -> controls.Widget:
        return controls.create_button(text, tooltip, self.wrap_action(action))

    def wrap_action(self, action: Callable[[], object]) -> Callable[..., None]:
        """Return a slot that calls `action` and shows any exception as a message."""

        def run_action(*_signal_values: object) -> None:
            try:
                action()
            except InputError as error:
                self.show_message(str(error), ERROR)
            except OSError as error:
                file, cause = Path(error.filename or "").name, error.strerror or error
                message = _("The file {file} could not be used: {cause}.").format(file=file, cause=cause)
                self.show_message(message, ERROR)
            except Exception:
                logging.exception("Contour Classifier failed")
                self.show_message(_("An internal error occurred. Slicer's error log has the details."), ERROR)
            self._on_change()

        return run_action

    def start_job(self, function: Callable[[Progress], Any], on_success: Callable[[Any], None]) -> None:
        """Run `function` in the background. Unless it fails or is canceled, pass its result to `on_success`."""
        self._job = BackgroundJob(function, on_success)
        self.bar.value = 0
        self.show_message("")
        self._clock.start()
        self._timer.start(0)
        self._on_change()

    def cancel_job(self) -> None:
        if self._job:
            self._job.is_canceled = True

    def stop_job(self) -> None:
        """Cancel the job and wait for its thread to end."""
        self._timer.stop()
        if self._job:
            self.cancel_job()
            self._job.thread.join()

    def _poll_job(self) -> None:
        job = self._job
        assert job
        job.thread.join(POLL_TIMEOUT_S)  # PythonQt's idle event loop holds the GIL: the job runs only during this wait
        if job.thread.is_alive():
            self.bar.value = round(100 * job.progress_fraction)
            self.bar.format = _("Cancelling…") if job.is_canceled else self._format_progress(job.progress_fraction)
            return
        self._timer.stop()
        self._job = None
        self.show_message(_("Cancelled.") if job.is_canceled else "", WARNING)
        self.wrap_action(lambda: job.is_canceled or job.on_success(job.future.result()))()

    def _format_progress(self, progress_fraction: float) -> str:
        minutes = self._clock.elapsed() / 60_000
        if minutes < MIN_MINUTES_FOR_ESTIMATE or not progress_fraction:
            return "%p%"
        return "%p% · " + _("about {minutes} min left").format(minutes=int(minutes / progress_fraction - minutes) + 1)
