import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings and labels."""
    if not os.environ.get("MUDA2_TEST_DATA"):
        pytest.skip("set MUDA2_TEST_DATA to the folder of real recordings")
    return Path(os.environ["MUDA2_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def program():
    """`program("sox")` is that program's path, and skips the test where it is not installed."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


def pytest_sessionfinish(session):
    """CI provides everything, so a skip there means that a test has silently stopped running."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("MUDA2_FAIL_ON_SKIP") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
