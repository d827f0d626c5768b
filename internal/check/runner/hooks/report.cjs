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

/** Reports whether this process may report, which one that a test started may not. */
const available = () => process.env.BRIDLE_HOOKS === __dirname;

/** Hides the hooks from the processes that this one starts. */
function hide() {
  delete process.env.BRIDLE_HOOKS;
  const options = (process.env.NODE_OPTIONS || "").replace(`--require "${join(__dirname, "preload.cjs")}"`, "").trim();
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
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

module.exports = { available, hide, claim, send };
