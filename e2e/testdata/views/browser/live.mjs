// One page, never reloaded, follows a run from before its start, and carries out each decision.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { audit, bridle, inBrowser, sees, serve, start } from "./rig.mjs";

const markup = "<img src=x onerror=document.title=1> </script><b>bold</b> {{script}}";
const shots = `${process.env.OUT}/shots`;
/** @param {string} id */
const statusOf = (id) => JSON.parse(bridle("task", "list", "--json")).find((task) => task.id === id).status;

appendFileSync("tasks.md", `- [ ] T10 Quote ${markup}\n`);
Object.assign(process.env, { HOLD: "T8 T9", SAYS: markup });
const { server, address } = await serve();

await inBrowser(address, async (page) => {
  /** @param {string} name */
  const button = (name) => page.getByRole("button", { name, exact: true });
  /** @param {string} name */
  const lane = (name) => page.locator(`[data-lane=${name}]`);

  await sees(page, "No run yet");
  await sees(page, "Store books with title and author");
  mkdirSync(shots);
  await page.screenshot({ path: `${shots}/page.png`, clip: { x: 0, y: 0, width: 200, height: 100 } });
  writeFileSync(`${shots}/report.html`, "<html><script>document.title = 1</script></html>");

  const run = start("run", "-j", "3");
  await sees(page, "Editing src/T8.txt");
  await sees(page, "Editing src/T9.txt");
  await sees(page, "Worker 2");
  await sees(page, /4 landed.*2 need you, 1 failed/);
  await audit(page);

  await page.getByRole("link", { name: "Renew a loan" }).click();
  await button("Cancel task T9").click();
  await button("Stop it").click();
  await sees(page, "Task T9 is blocked");
  await page.goBack();
  await button("Cancel run").click();
  await button("Stop it").click();
  assert.equal(await run.code, 130);
  await sees(page, "The run has stopped");

  // By keyboard alone: find a task, open it, and reject its work.
  await page.keyboard.press("/");
  await page.keyboard.type("borrowed");
  await sees(page, "1 of 10 tasks");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await sees(page, "+CREATE TABLE loans");
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await sees(page, "Reject task T3?");
  await audit(page);
  await page.keyboard.type("ask me first");
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await sees(page, "you rejected the work: ask me first");
  assert.equal(statusOf("T3"), "failed");

  await button("Accept task T3").click();
  await page.keyboard.press("Escape");
  assert.equal(statusOf("T3"), "failed");
  await button("Accept task T3").click();
  await button("Accept").click();
  await sees(page, "Task T3 has landed");
  await sees(page, "The whole statement");
  await sees(page, "+CREATE TABLE loans");
  assert.match(readFileSync("schema.sql", "utf8"), /loans/);

  await page.getByRole("link", { name: "Board" }).click();
  await page.getByLabel("Filter tasks").fill("");
  await button("Retry task T6").click();
  await page.getByLabel("A note for the agent").fill("use commas");
  await button("Retry").click();
  await sees(lane("queued"), "Export loans");
  writeFileSync(`${process.env.OUT}/go`, "");
  assert.equal(await start("run").code, 3);
  await sees(lane("done"), "Export loans");
  await sees(lane("done"), markup);
  await audit(page);

  await page.getByRole("link", { name: "T10" }).click();
  await sees(page, `I wrote src/T10.txt. ${markup}`);
  assert.equal(await page.locator("main img[src=x], main script, h1 b, blockquote b").count(), 0);

  await page.goto(`${address}#task?id=T5`);
  await page.getByRole("heading", { name: "Attempt 1" }).click();
  await sees(page, "A title such as <b>Emma</b> is not escaped.");
  await page.locator(".kept img").first().scrollIntoViewIfNeeded();
  await page.waitForFunction(() => document.querySelector(".kept img").naturalWidth === 200);
  await audit(page);
  const [kept] = await Promise.all([page.waitForEvent("popup"), page.getByRole("link", { name: "report.html" }).first().click()]);
  await sees(kept, "<script>document.title = 1</script>");
  await kept.close();

  await page.getByRole("link", { name: "Timeline" }).click();
  await page.getByLabel("Run", { exact: true }).selectOption("1");
  await sees(page, "Sent back");
  await audit(page);

  await page.getByRole("link", { name: "Workflows" }).click();
  await sees(page, "not started");
  await start("workflow", "step").code;
  await start("workflow", "step").code;
  await sees(page, "Publish it?");
  await audit(page);

  server.kill("SIGINT");
  await sees(page, "The dashboard's server does not answer");
});

// The export needs no server, and offers no decision.
const file = `${process.env.OUT}/run.html`;
bridle("serve", "--export", file);
await inBrowser(`file://${file}`, async (page) => {
  await sees(page, markup);
  assert.equal(await page.locator("[data-do=decide], img[src=x]").count(), 0);
  await page.getByRole("link", { name: "Show the catalogue" }).first().click();
  await sees(page, "+works");
  await page.locator(".kept img").first().scrollIntoViewIfNeeded();
  await page.waitForFunction(() => document.querySelector(".kept img").naturalWidth === 200);
});
