// Reports Jest's results. It joins the reporters once Jest has read its settings, however Jest was started.
"use strict";

const Module = require("module");
const report = require("./report.cjs");

class Reporter {
  /** @param {{path: string}} test */
  onTestFileStart(test) {
    report.send("running", { file: test.path });
  }

  /**
   * @param {{path: string}} test
   * @param {import("@jest/test-result").TestResult} result
   */
  onTestFileResult({ path: file }, result) {
    for (const test of result.testResults) {
      const ran = test.status === "failed" || (test.status === "passed" && !test.failing);
      const name = [...test.ancestorTitles, test.title].join(" > ");
      report.send("test", { file, name, outcome: ran ? test.status : "skipped", message: test.failureMessages.join("\n") });
    }
    if (result.testExecError) report.send("broken", { file, message: result.failureMessage || result.testExecError.message });
    else report.send("done", { file });
  }
}

/** @param {typeof import("jest-config")} jestConfig */
function withReporter(jestConfig) {
  /** @param {Awaited<ReturnType<typeof jestConfig.readConfigs>>} configs */
  const add = (configs) => {
    const { globalConfig } = configs;
    if (!report.available() || globalConfig.listTests) return configs;
    report.claim("jest");
    report.watchForNoTests(process.stdout, "No tests found");
    const reporters = [...(globalConfig.reporters || [["default", {}]]), [__filename, {}]];
    return { ...configs, globalConfig: Object.freeze({ ...globalConfig, reporters }) };
  };
  const readConfigs = (...args) => {
    const configs = jestConfig.readConfigs(...args);
    return configs.then ? configs.then(add) : add(configs);
  };
  return { __esModule: true, ...jestConfig, readConfigs };
}

Reporter.attach = () => {
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    return request === "jest-config" && loaded.readConfigs ? withReporter(loaded) : loaded;
  };
};

module.exports = Reporter;
