// Reports Playwright's results, beside whatever reporters the user has chosen.
"use strict";

const report = require("./report.cjs");

/** @typedef {import("@playwright/test/reporter").TestError} TestError */

/** @param {TestError} error */
const explain = (error) => [error.message || error.value, error.snippet].filter(Boolean).join("\n");

module.exports = class Reporter {
  constructor() {
    delete process.env.PW_TEST_REPORTER;
  }

  printsToStdio() {
    return false;
  }

  /**
   * @param {unknown} _config
   * @param {import("@playwright/test/reporter").Suite} suite
   */
  onBegin(_config, suite) {
    this.suite = suite;
  }

  /** @param {TestError} error */
  onError(error) {
    if (/^(Error: )?No tests found/.test(error.message || "")) report.send("no_tests");
    else if (error.location) report.send("broken", { file: error.location.file, message: explain(error) });
    else report.send("error");
  }

  onEnd() {
    for (const test of this.suite ? this.suite.allTests() : []) {
      const [, project, , ...titles] = test.titlePath();
      const passed = test.outcome() !== "skipped" && test.expectedStatus === "passed";
      const last = test.results[test.results.length - 1];
      let file = test.parent;
      while (file.parent && file.parent.location) file = file.parent;
      report.send("test", {
        file: (file.location || test.location).file,
        name: (project ? [`[${project}]`, ...titles] : titles).join(" > "),
        outcome: test.outcome() === "unexpected" ? "failed" : passed ? "passed" : "skipped",
        message: last ? last.errors.map(explain).join("\n") : "",
      });
    }
  }
};
