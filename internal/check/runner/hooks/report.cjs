// Writes the events that events.go reads. It binds what it needs at load, since tests mock the standard library.
"use strict";

const { closeSync, openSync, writeSync } = require("fs");
const { join } = require("path");
const { stringify } = JSON;

const messageLimit = 4000;

/**
 * @typedef {object} Fields
 * @property {string} [file]
 * @property {string} [name]
 * @property {string} [parent]
 * @property {"passed" | "failed" | "skipped"} [outcome]
 * @property {string} [message]
 * @property {number} [exit]
 */

/** @type {string | undefined} */
let path;
let sawTests = false;

/** Reports whether this process may report, which one that a test started may not. */
const available = () => process.env.BRIDLE_HOOKS === __dirname;

/** Hides the hooks from the processes that this one starts. */
function hide() {
  delete process.env.BRIDLE_HOOKS;
  withdraw("NODE_OPTIONS", `--require "${join(__dirname, "preload.cjs")}"`);
  withdraw("PYTEST_ADDOPTS", `--junitxml='${join(__dirname, "reports", "junit.pytest")}'`);
}

/**
 * @param {string} variable
 * @param {string} option
 */
function withdraw(variable, option) {
  const rest = (process.env[variable] || "").replace(option, "").trim();
  if (rest) process.env[variable] = rest;
  else delete process.env[variable];
}

/**
 * Makes this process a runner that reports.
 * @param {string} runner
 * @param {() => void} [beforeEnd] runs as the process exits
 */
function claim(runner, beforeEnd) {
  hide();
  path = join(__dirname, "reports", `${runner}.${process.pid}.${process.hrtime.bigint()}`);
  send("start");
  // Runners set the status in exit listeners of their own, so this must come after them all.
  const emit = process.emit;
  process.emit = function (event, code) {
    if (event !== "exit") return emit.apply(this, arguments);
    try {
      return emit.apply(this, arguments);
    } finally {
      if (beforeEnd) beforeEnd();
      send("end", { exit: Number(process.exitCode === undefined ? code : process.exitCode) });
    }
  };
}

/**
 * @param {string} event
 * @param {Fields} [fields]
 */
function send(event, fields = {}) {
  if (fields.file) sawTests = true;
  let message = (fields.message || "").replace(/\n\s+at .*(node:|node_modules|<anonymous>\)).*/g, "");
  if (message.length > messageLimit) message = `${message.slice(0, messageLimit / 2)}\n[...]\n${message.slice(-messageLimit / 2)}`;
  try {
    const fd = openSync(path, "a");
    writeSync(fd, stringify({ event, ...fields, name: fields.name && fields.name.slice(0, 1000), message }) + "\n");
    closeSync(fd);
  } catch {
    // The tests still run, without results.
  }
}

/**
 * For runners that say they found no tests, and exit, without telling their reporters.
 * @param {NodeJS.WriteStream} stream
 * @param {string} saying
 */
function watchForNoTests(stream, saying) {
  const write = stream.write;
  stream.write = function (chunk) {
    if (!sawTests && String(chunk).includes(saying)) send("no_tests");
    return write.apply(this, arguments);
  };
}

module.exports = { available, hide, claim, send, watchForNoTests };
