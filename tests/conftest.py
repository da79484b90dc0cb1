"""`--no-skips`, with which CI fails if a test lacks an outside program or an optional package."""

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips",
        action="store_true",
        help="fail, rather than skip, a test that lacks a program or a package",
    )


def fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips"):
        _file, _line, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"{reason} (not allowed with --no-skips)"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    # scikit-learn's checks raise unittest's SkipTest where they do not apply, which is no fault.
    ours = call.excinfo is not None and call.excinfo.errisinstance(pytest.skip.Exception)
    report = yield
    return fail_if_skipped(report, item.config) if ours else report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_if_skipped((yield), collector.config)
