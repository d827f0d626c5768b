"""Reports unittest's results, by listening to the result object that the outermost suite is run with."""

from __future__ import annotations

import os
import sys
from traceback import format_exc, format_exception
from types import ModuleType
from typing import TYPE_CHECKING

from bridle_report import Report, claim

if TYPE_CHECKING:
    from unittest import TestCase, TestLoader, TestResult, TestSuite

NO_TESTS = 5 if sys.version_info >= (3, 12) else 0
CALLS = ("startTest", "stopTest", "addSuccess", "addFailure", "addError", "addSkip",
         "addExpectedFailure", "addUnexpectedSuccess", "addSubTest")


def attach(unittest: ModuleType) -> None:
    run, load = unittest.TestSuite.run, unittest.TestLoader.loadTestsFromName

    def run_and_report(self: TestSuite, result: TestResult, *args: object, **options: object) -> TestResult:
        report = claim("unittest")
        if report is None:
            return run(self, result, *args, **options)
        listener = Listener(report, result)
        run(self, result, *args, **options)
        listener.end()
        return result

    def load_and_report(self: TestLoader, name: str, module: ModuleType | None = None) -> TestSuite:
        try:
            return load(self, name, module)
        except Exception:
            report = claim("unittest")
            if report:
                report.send("broken", format_exc(-2), file=module_file(name))
                report.end(1)
            raise

    unittest.TestSuite.run = run_and_report
    unittest.TestLoader.loadTestsFromName = load_and_report


def module_file(name: str) -> str:
    """Return the file of a module, or of something in one, even if it could not be imported."""
    parts = name.split(".")
    while parts:
        for entry in sys.path:
            candidate = os.path.join(os.path.abspath(entry), *parts) + ".py"
            if os.path.isfile(candidate):
                return candidate
        file = getattr(sys.modules.get(".".join(parts)), "__file__", None)
        if file:
            return os.path.abspath(file)
        parts.pop()
    return name


def explain(error: tuple) -> str:
    lines = format_exception(*error)
    return "".join(line for line in lines if os.sep + "unittest" + os.sep not in line.partition("\n")[0])


class Listener:
    def __init__(self, report: Report, result: TestResult) -> None:
        self.report, self.result = report, result
        self.test: dict[str, str] = {}
        self.files: dict[str, str] = {}
        self.outcome = self.message = ""
        self.replaced = [call for call in CALLS if hasattr(result, call)]
        for call in self.replaced:
            self.listen(call)

    def listen(self, call: str) -> None:
        original, ours = getattr(self.result, call), getattr(self, call)

        def both(*args: object, **options: object) -> object:
            try:
                ours(*args)
            except Exception:
                self.report.send("error")
            return original(*args, **options)

        setattr(self.result, call, both)

    def end(self) -> None:
        for call in self.replaced:
            delattr(self.result, call)
        # What the tests printed must not come after the summary, where it would look like another program's.
        if sys.stdout and not getattr(sys.stdout, "closed", True):
            sys.stdout.flush()
        status = 0 if self.result.wasSuccessful() else 1
        if not status and not self.result.testsRun and not self.result.skipped:
            self.report.send("no_tests")
            status = NO_TESTS
        self.report.end(status)

    def startTest(self, test: TestCase) -> None:
        self.outcome = self.message = ""
        module = type(test).__module__
        # The loader stands in for a module that it could not import, or that skipped itself.
        if module == "unittest.loader":
            self.test = {}
            return
        name = test.id()
        if module == "doctest":
            module = test._dt_test.globs.get("__name__", module)
        if module not in self.files:
            file = getattr(sys.modules.get(module), "__file__", None)
            self.files[module] = os.path.abspath(file) if file else module
        self.test = {"file": self.files[module], "name": name[len(module) + 1 :] if name.startswith(module + ".") else name}
        self.report.send("running", **self.test)

    def stopTest(self, test: TestCase) -> None:
        if self.test:
            self.report.send("test", self.message, outcome=self.outcome or "passed", **self.test)
        self.test = {}

    def addSuccess(self, test: TestCase) -> None:
        self.outcome = self.outcome or "passed"

    def addError(self, test: TestCase, error: tuple) -> None:
        if self.test:
            self.outcome, self.message = "failed", self.message + explain(error)
            return
        # Either the loader's stand-in, or a fixture, which is described as "setUpClass (module.Class)".
        owner = getattr(test, "_testMethodName", None) or test.id().partition("(")[2].rstrip(")")
        self.report.send("broken", explain(error), file=module_file(owner))

    addFailure = addError

    def addSkip(self, test: TestCase, reason: object) -> None:
        if hasattr(test, "_subDescription"):
            self.send_subtest(test, "skipped", "")
        else:
            self.outcome = self.outcome or "skipped"

    addExpectedFailure = addSkip

    def addUnexpectedSuccess(self, test: TestCase) -> None:
        self.outcome, self.message = "failed", "passed, but is marked as an expected failure"

    def addSubTest(self, test: TestCase, subtest: TestCase, error: tuple | None) -> None:
        if error:
            self.outcome = "failed"
        self.send_subtest(subtest, "failed" if error else "passed", explain(error) if error else "")

    def send_subtest(self, subtest: TestCase, outcome: str, message: str) -> None:
        file, parent = self.test["file"], self.test["name"]
        self.report.send("test", message, file=file, name=parent + " " + subtest._subDescription(), parent=parent, outcome=outcome)
