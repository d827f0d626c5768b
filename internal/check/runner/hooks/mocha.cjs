// Reports Mocha's results. Mocha takes only one reporter, so it listens to the runner that feeds the user's.
"use strict";

const { EventEmitter } = require("events");
const report = require("./report.cjs");

/**
 * A test, or a hook such as `before`.
 * @typedef {object} Runnable
 * @property {string} type
 * @property {string} [file]
 * @property {() => string[]} titlePath
 */

const outcomes = new Map([["pass", "passed"], ["fail", "failed"], ["pending", "skipped"]]);

/**
 * @param {string} type
 * @param {Runnable} test
 * @param {Error} [error]
 */
function onEvent(type, test, error) {
  const message = error ? String(error.stack || error.message) : "";
  const fields = { file: test.file, name: test.titlePath().join(" > "), message };
  if (type === "test") report.send("running", fields);
  else if (test.type !== "hook" && test.file) report.send("test", { ...fields, outcome: outcomes.get(type) });
  else report.send(test.file ? "broken" : "error", { file: test.file, message });
}

function attach() {
  const emit = EventEmitter.prototype.emit;
  /** @type {EventEmitter | undefined} */
  let runner;
  EventEmitter.prototype.emit = function (type, test, error) {
    // The first process may only start a second, so the one that runs tests is known by its runner.
    if (type === "start" && !runner && /Runner$/.test(this.constructor.name) && report.available()) {
      runner = this;
      report.claim("mocha");
    } else if (this === runner && (type === "test" || outcomes.has(type))) {
      try {
        onEvent(type, test, error);
      } catch {
        report.send("error");
      }
    }
    return emit.apply(this, arguments);
  };
}

module.exports = { attach };
