// Loaded into every Node process of a check. It attaches a reporter if the process turns out to be a test runner.
"use strict";

const report = require("./report.cjs");

function attach() {
  const { join } = require("path");
  const script = process.argv[1] || "";
  const args = process.argv.slice(2);
  const runsTests = process.execArgv.includes("--test");
  if (process.env.NODE_TEST_CONTEXT) {
    report.hide();
  } else if (!runsTests && /\/(\.bin\/vitest|vitest\/vitest\.mjs)$/.test(script)) {
    if (["list", "init", "bench", "--version", "-v", "--help", "-h"].includes(args[0])) return;
    report.claim("vitest");
    report.watchForNoTests(process.stderr, "No test files found");
    const end = process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length;
    process.argv.splice(end, 0, `--reporter=${join(__dirname, "vitest.mjs")}`);
  } else if (/\/(\.bin\/playwright|(playwright|@playwright\/test)\/cli\.js)$/.test(script) && args[0] === "test") {
    if (process.env.PW_TEST_REPORTER || args.includes("--list")) return;
    report.claim("playwright");
    process.env.PW_TEST_REPORTER = join(__dirname, "playwright.cjs");
  } else if (/\/(\.bin\/_?mocha|mocha\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?)$/.test(script)) {
    // TAP is read from the output, and would count twice.
    if (!args.some((arg) => /^(--reporter=)?tap$/.test(arg))) require("./mocha.cjs").attach();
  } else {
    // The shim took itself off PATH, and the scripts that a package manager runs need it.
    const shims = join(__dirname, "bin");
    if (process.env.PATH && !process.env.PATH.includes(shims)) process.env.PATH = `${shims}:${process.env.PATH}`;
    require("./jest.cjs").attach();
    require("./nodetest.cjs").attach(runsTests);
  }
}

if (report.available() && require("worker_threads").isMainThread) attach();
