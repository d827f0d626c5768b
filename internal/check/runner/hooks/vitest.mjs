// Reports Vitest's results. It is named on the command line, which displaces
// the reporters of the user's settings, so it puts those back.
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

// Vitest would evaluate an import afresh, and this must be the copy that the preload has opened.
const require = createRequire(import.meta.url);
const report = require("./report.cjs");

/** @typedef {import("vitest").RunnerTask} Task */
/** @typedef {import("vitest/node").Vitest} Vitest */

export default class Reporter {
  finished = false;

  /** @param {Vitest} vitest */
  async onInit(vitest) {
    if (vitest.reporters.length > 1) return;
    const configured = [(vitest.vite ?? vitest.server).config.test?.reporters ?? []].flat();
    for (const reference of configured.length > 0 ? configured : ["default"]) {
      const reporter = await create(vitest, reference);
      vitest.reporters.push(reporter);
      await reporter.onInit?.(vitest);
    }
  }

  /**
   * @param {{task: Task}[]} modules
   * @param {unknown[]} errors
   */
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  /**
   * The only ending that Vitest 2 and older know.
   * @param {Task[]} files
   * @param {unknown[]} errors
   */
  onFinished(files = [], errors = []) {
    if (this.finished) return;
    this.finished = true;
    if (errors.length > 0) report.send("error");
    for (const file of files) send(file, file.filepath, file.projectName ? [`[${file.projectName}]`] : []);
  }
}

/**
 * @param {Vitest} vitest
 * @param {string | [string, object] | object} reference
 */
async function create(vitest, reference) {
  const [name, options = {}] = [reference].flat();
  if (typeof name !== "string") return name;
  const builtIn = async (entry) => (await import(pathToFileURL(resolve(vitest.distPath, entry)).href)).ReportersMap;
  const known = (await builtIn("node.js")) ?? (await builtIn("reporters.js"));
  if (known[name]) return new known[name](options);
  const id = name === "html" ? "@vitest/ui/reporter" : name.startsWith(".") ? resolve(vitest.config.root, name) : name;
  const module = await (vitest.import ? vitest.import(id) : vitest.runner.executeId(id));
  return new module.default(options);
}

/**
 * @param {Task} task
 * @param {string} file
 * @param {string[]} names
 */
function send(task, file, names) {
  const state = task.result?.state;
  const message = (task.result?.errors ?? []).map((error) => [error.stack || error.message, error.diff].join("\n")).join("\n");
  if (task.type === "suite") {
    if (state === "fail" && message) report.send("broken", { file, message });
    for (const child of task.tasks) send(child, file, [...names, child.name]);
    return;
  }
  const outcome = state === "fail" ? "failed" : state === "pass" && !task.fails ? "passed" : "skipped";
  report.send("test", { file, name: names.join(" > "), outcome, message });
}
