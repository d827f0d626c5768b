// What the browser tests share: Bridle's processes, and a page in Chromium that fails on any error or outside request.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(`${process.env.SOURCE}/testdata/npm/browser/`);
/** @type {import("playwright-core")} */
const { chromium } = require("playwright-core");

export const desktop = { width: 1280, height: 860 };
export const phone = { width: 375, height: 720 };

/** @type {string[]} what fails a test at its end, so that one run shows all of it */
const faults = [];
/** @type {import("node:child_process").ChildProcess[]} */
const children = [];
process.on("exit", () => children.forEach((child) => child.kill()));

/** @param {...string} args */
export function start(...args) {
  const child = spawn("bridle", args, { stdio: ["ignore", "pipe", "inherit"] });
  children.push(child);
  return Object.assign(child, { code: once(child, "exit").then(([code]) => code) });
}

/** @param {...string} args */
export const bridle = (...args) => execFileSync("bridle", args, { encoding: "utf8", maxBuffer: 1 << 28 });

export async function serve() {
  const server = start("serve");
  const [address] = await once(createInterface(server.stdout), "line");
  return { server, address };
}

/**
 * Runs a test on a new page, which may ask for nothing outside `home`.
 * @param {string} home
 * @param {(page: import("playwright-core").Page) => Promise<void>} test
 */
export async function inBrowser(home, test) {
  // Chromium's socket needs a short path.
  process.env.TMPDIR = "/tmp";
  const browser = await chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    chromiumSandbox: process.getuid() !== 0,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  try {
    const context = await browser.newContext({ viewport: desktop, locale: "en-GB", reducedMotion: "reduce" });
    context.setDefaultTimeout(Number(process.env.PATIENCE ?? 120_000));
    context.on("weberror", (fault) => faults.push(fault.error().stack));
    context.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
    context.on("request", (request) => request.url().startsWith(home) || faults.push(`asked for ${request.url()}`));
    const page = await context.newPage();
    await page.goto(home);
    await test(page).catch(async (error) => {
      console.error(faults, await page.innerText("body"));
      throw error;
    });
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

/**
 * Waits until the page shows some text.
 * @param {import("playwright-core").Page | import("playwright-core").Locator} within
 * @param {string | RegExp} text
 */
export const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

/**
 * Holds what is on the page to axe-core's rules, and to the screen's width: light on a desktop, and dark on a phone.
 * @param {import("playwright-core").Page} page
 */
export async function audit(page) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(readFileSync(require.resolve("axe-core/axe.min.js"), "utf8"));
  for (const [colorScheme, size] of [["dark", phone], ["light", desktop]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    const { violations, passes } = await page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })");
    const where = `${page.url()}, ${colorScheme}`;
    assert.ok(passes.length > 5, where);
    faults.push(...violations.flatMap(({ id, nodes }) => nodes.map((node) => `${where}: ${id}: ${node.html} ${node.failureSummary}`)));
    if ((await page.evaluate("document.documentElement.scrollWidth")) > size.width) faults.push(`${where}: wider than the screen`);
    if (await page.locator(".axis").evaluateAll((all) => all.some((axis) => axis.scrollWidth > axis.clientWidth))) faults.push(`${where}: an axis is crowded`);
  }
}
