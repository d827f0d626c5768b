"""Reports pytest's results."""

from __future__ import annotations

import os
from types import ModuleType
from typing import TYPE_CHECKING

from bridle_report import Report, claim

if TYPE_CHECKING:
    from pytest import CollectReport, Config, Session, TestReport

TESTS_FAILED, INTERRUPTED, USAGE_ERROR, NO_TESTS = 1, 2, 4, 5


def attach(config_module: ModuleType) -> None:
    """Register the plugin with each configuration that pytest makes for a run."""
    prepare = config_module._prepareconfig

    def prepare_with_plugin(*args: object, **options: object) -> Config:
        report = claim("pytest")
        if report is None:
            return prepare(*args, **options)
        try:
            config = prepare(*args, **options)
        except BaseException as error:
            if isinstance(error, config_module.ConftestImportFailure):
                report.send("broken", file=str(error.path))
            report.end(USAGE_ERROR)
            raise
        plugin = Plugin(config, report)
        config.pluginmanager.register(plugin, "bridle")
        config.add_cleanup(plugin.end)
        return config

    config_module._prepareconfig = prepare_with_plugin


def explain(result: TestReport | CollectReport) -> str:
    printed = ["--- %s\n%s" % (title, content[-1000:]) for title, content in result.sections]
    return "\n".join([result.longreprtext] + printed)


class Plugin:
    def __init__(self, config: Config, report: Report) -> None:
        self.report = report
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.session: Session | None = None
        self.outcomes: dict[str, tuple[str, str]] = {}
        self.broken = self.interrupted = False
        # One file that cannot be imported must not hide the results of all the others.
        self.stops_when_broken = not config.option.continue_on_collection_errors
        config.option.continue_on_collection_errors = True

    def identify(self, nodeid: str) -> dict[str, str]:
        file, _, name = nodeid.partition("::")
        function, parametrized, _ = name.partition("[")
        module = os.path.splitext(os.path.basename(file))[0]
        if not parametrized and "::" not in name and "." in name:
            name = name.rpartition(module + ".")[2]  # A doctest's name starts with its module.
        return {
            "file": os.path.normpath(os.path.join(self.root, file)),
            "name": name or "file",
            "parent": function if parametrized else "",
        }

    def pytest_sessionstart(self, session: Session) -> None:
        self.session = session

    def pytest_collectreport(self, report: CollectReport) -> None:
        if report.failed:
            self.broken = True
            self.report.send("broken", explain(report), file=self.identify(report.nodeid)["file"])

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.outcomes.pop(nodeid, None)
        self.report.send("running", **self.identify(nodeid))

    def pytest_runtest_logreport(self, report: TestReport) -> None:
        test = self.identify(report.nodeid)
        outcome, message = self.outcomes.get(report.nodeid, ("", ""))
        if report.outcome == "rerun":
            outcome, message = "", ""
        elif hasattr(report, "context"):
            label = report.head_line.partition(" ")[2]
            subtest = dict(test, name=test["name"] + " " + label, parent=test["parent"] or test["name"])
            self.report.send("test", explain(report) if report.failed else "", outcome=report.outcome, **subtest)
            outcome = "failed" if report.failed else outcome
        elif report.failed:
            outcome, message = "failed", message + explain(report)
        elif outcome != "failed" and (report.skipped or hasattr(report, "wasxfail")):
            outcome = "skipped"
        elif not outcome and report.when == "call":
            outcome = "passed"
        self.outcomes[report.nodeid] = outcome, message
        # "???" is how xdist reports a worker that crashed.
        if report.when in ("teardown", "???"):
            del self.outcomes[report.nodeid]
            self.report.send("test", message, outcome=outcome, **test)

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = True

    def pytest_internalerror(self) -> None:
        self.report.send("error")

    def pytest_sessionfinish(self, session: Session) -> None:
        if self.interrupted:
            self.report.send("error")
        would_have_stopped = self.stops_when_broken and not session.config.pluginmanager.hasplugin("dsession")
        if self.broken and would_have_stopped and session.exitstatus == TESTS_FAILED:
            session.exitstatus = type(session.exitstatus)(INTERRUPTED)

    def end(self) -> None:
        status = int(self.session.exitstatus) if self.session else 0
        if status == NO_TESTS:
            self.report.send("no_tests")
        self.report.end(status)
