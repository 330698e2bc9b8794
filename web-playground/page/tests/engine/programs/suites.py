"""Runs the project's own pytest suites, which expect the native binding, on the browser's."""

import inspect
import re

import pytest

# What a tab lacks: threads, processes, memory that NumPy shares, and 64-bit sizes.
NATIVE_CODE = re.compile(
    r"Thread|thread|subprocess|run_program|signal\.|fork|from_numpy|async_save"
)
NATIVE_ERROR = re.compile(r"does not support processes|'lazy_\w+', a tensor .* too large")
NATIVE_TESTS = (
    "test_tensor_sharing.py",
    "test_a_kept_copy_goes_when_its_source_changes",
    "test_primitive_call_enters_no_python_frame",
    "test_type_follows_the_data",  # NumPy's own int has 32 bits.
    "test_any_path_works_and_gets_its_extension[\\udcff]",  # Paths are text.
)


class Tally:
    def __init__(self):
        self.passed, self.failures = 0, {}

    def pytest_runtest_setup(self, item):
        is_listed = any(name in item.nodeid for name in NATIVE_TESTS)
        if is_listed or NATIVE_CODE.search(inspect.getsource(item.function)):
            pytest.skip("needs the native build")

    def pytest_runtest_logreport(self, report):
        self.passed += report.passed and report.when == "call"
        self.pytest_collectreport(report)

    def pytest_collectreport(self, report):
        if report.failed and not NATIVE_ERROR.search(report.longreprtext):
            self.failures[report.nodeid] = report.longreprtext[-600:]


def run(*paths):
    tally = Tally()
    options = ["--quiet", "--no-summary", "--capture=sys", "--assert=plain", "--tb=short"]
    options += ["-p", "no:cacheprovider", "-p", "no:faulthandler", "-m", "not slow"]
    options += ["--rootdir=/checkout", "--confcutdir=/checkout"]
    pytest.main([*options, *(f"/checkout/tests/{path}" for path in paths)], plugins=[tally])
    return {"passed": tally.passed, "failures": tally.failures}
