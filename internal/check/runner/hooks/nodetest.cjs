// Reports the results of node:test. Adding a reporter would displace or clash with the user's,
// so it listens to the stream that feeds them all.
"use strict";

const { resolve } = require("path");
const { Readable, Stream } = require("stream");
const report = require("./report.cjs");

/**
 * A test or suite that has ended.
 * @typedef {object} Ended
 * @property {string} name
 * @property {string} [file]
 * @property {number} nesting
 * @property {boolean | string} [skip]
 * @property {boolean | string} [todo]
 * @property {boolean} [expectFailure]
 * @property {{type?: string, error?: Error & {failureType?: string, exitCode?: number, signal?: string}}} details
 * @property {Ended[]} [children]
 */

/** What has ended inside a test or suite that has not. Children end before their parent. @type {Ended[]} */
let waiting = [];
/** The end of each file's standard error, which is all that explains a file that could not load. @type {Map<string, string>} */
const stderr = new Map();
let claimed = false;

function claim() {
  claimed = true;
  report.claim("node");
}

/**
 * @param {string} type
 * @param {Ended & {message?: string}} data
 */
function onEvent(type, data) {
  const file = data.file && resolve(data.file.replace(/^file:\/\//, ""));
  const isFile = data.nesting === 0 && file !== undefined && resolve(data.name || "") === file;
  if (type === "test:stderr") {
    stderr.set(file, ((stderr.get(file) || "") + data.message).slice(-3000));
  } else if (isFile && (type === "test:dequeue" || type === "test:complete")) {
    report.send(type === "test:dequeue" ? "running" : "done", { file });
  } else if (isFile && (type === "test:pass" || type === "test:fail")) {
    // A file stands in for its tests when it reported none, or died.
    waiting = [];
    if (type === "test:fail") report.send("broken", { file, message: stderr.get(file) || explain(data) });
    else report.send("done", { file });
  } else if (type === "test:pass" || type === "test:fail") {
    let first = waiting.length;
    while (first > 0 && waiting[first - 1].nesting > data.nesting) first--;
    const ended = { ...data, children: waiting.splice(first) };
    if (data.nesting === 0) send(ended, file, "", "", false);
    else waiting.push(ended);
  }
}

/** @param {Ended} ended */
function explain({ details: { error } }) {
  if (!error || error.failureType === "subtestsFailed") return "";
  const cause = error.cause || error;
  return typeof cause === "string" ? cause : String(cause.stack || cause.message || error.message);
}

/**
 * @param {Ended} ended
 * @param {string | undefined} file
 * @param {string} prefix
 * @param {string} parent
 * @param {boolean} excused whether an enclosing test is skipped or to do
 */
function send(ended, file, prefix, parent, excused) {
  const name = prefix + ended.name;
  const message = explain(ended);
  const skipped = excused || [ended.skip, ended.todo, ended.expectFailure].some((mark) => mark !== undefined && mark !== false);
  const isSuite = ended.details.type === "suite";
  if (!isSuite) {
    report.send("test", { file, name, parent, message, outcome: skipped ? "skipped" : ended.details.error ? "failed" : "passed" });
  } else if (message && !skipped) {
    report.send("broken", { file, message });
  }
  for (const child of ended.children) send(child, file, `${name} > `, parent || (isSuite ? "" : name), skipped);
}

/** @param {boolean} runsTests whether the process was started with --test */
function attach(runsTests) {
  if (runsTests) claim();
  Readable.prototype.emit = function (type, data) {
    if (typeof type === "string" && type.startsWith("test:") && this.constructor.name === "TestsStream") {
      if (!claimed && report.available()) claim();
      try {
        if (claimed) onEvent(type, data);
      } catch {
        report.send("error");
      }
    }
    return Stream.prototype.emit.apply(this, arguments);
  };
}

module.exports = { attach };
