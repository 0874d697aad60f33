import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # also for tests that import ONNX Runtime themselves

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    directory = os.environ.get("CONTOUR_CLASSIFIER_DATA")
    if not directory:
        pytest.skip("set CONTOUR_CLASSIFIER_DATA to the directory of real patients")
    return Path(directory)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CONTOUR_CLASSIFIER_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped where nothing may be skipped: {report.longrepr}"
    return report
