// With 5,000 tasks the page stays small, and any task can be found. The times are printed, and not judged.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { inBrowser, sees, serve } from "./rig.mjs";

const line = (_, i) => `- [${i < 2000 ? "x" : " "}] T${i + 1} Build part ${i + 1} of the catalogue\n`;
writeFileSync("tasks.md", Array.from({ length: 5000 }, line).join(""));
const { server, address } = await serve();

/**
 * @param {string} name
 * @param {() => Promise<unknown>} act
 * @param {() => Promise<unknown>} shown
 */
async function timed(name, act, shown) {
  const began = performance.now();
  await act();
  await shown();
  console.log(`${name}: ${Math.round(performance.now() - began)} ms`);
}

await inBrowser(address, async (page) => {
  await page.goto("about:blank");
  await timed("load the board", () => page.goto(`${address}#board`), () => sees(page, "5,000 tasks"));
  assert.ok((await page.locator("*").count()) < 1000);
  await page.getByRole("button", { name: "Show 100 more of 2,975" }).click();
  await sees(page, "Build part 2125 ");
  await timed("filter", () => page.getByLabel("Filter tasks").fill("part 4999"), () => sees(page, "1 of 5,000 tasks"));
  await timed("open a task", () => page.getByRole("link", { name: "T4999" }).click(), () => sees(page, "No run has tried this task."));
});
server.kill("SIGINT");
