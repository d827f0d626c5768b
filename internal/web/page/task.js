/** @param {View} view */
function taskPage(view) {
  const { task } = state;
  if (!task) return state.taskTrouble && h("p.notice.warn", null, withCode(capital(state.taskTrouble)));
  const worker = view.workers.find((one) => one.task === task.id);
  const why = task.reason ?? (task.after && `after ${task.after}`);
  const asked = (task.description || task.criteria) && panel("The task", null, h("div.body", null,
    task.description && h("p.prose", null, task.description),
    task.criteria && h("ul.criteria", null, task.criteria.map((criterion) => h("li", null, withCode(criterion))))));
  return [
    h("section.hero", null,
      h("div.hero-top", null,
        h("p.eyebrow", null, cardBadge(task), h("span", null, dotted(`Task ${task.id}`, task.commit?.slice(0, 8), usageText(task.usage)))),
        decisionButtons(task)),
      h("h1.title", null, withCode(task.title)),
      why && h("p.notice", { class: toneOf(task.status) }, withCode(capital(why))),
      task.next?.startsWith("bridle ") && command("In a terminal", task.next),
      task.next && !task.next.startsWith("bridle ") && h("p.muted", null, withCode(capital(task.next)))),
    h("div.columns", { class: !asked && !task.receipt && "single" },
      h("div.stack", null,
        worker && panel("At work", null, h("ul.rows", null, workerRow(worker))),
        task.history.map((attempt, i) => attemptPanel(attempt, i, task)).reverse(),
        task.history.length === 0 && empty(task.attempts ? "Its attempts are not here." : "No run has tried this task.")),
      h("div.stack", null, task.receipt && receiptPanel(task.receipt), asked)),
  ];
}

/**
 * @param {Attempt} attempt
 * @param {number} index
 * @param {Task} task
 */
function attemptPanel(attempt, index, task) {
  const last = index === task.history.length - 1;
  const retried = task.history.slice(0, index).some((earlier) => earlier.number >= attempt.number);
  const running = last && task.status === "running";
  const sign = running ? mark("busy") : attempt.status ? mark(toneOf(attempt.status)) : attempt.outcome ? mark("bad", "back") : mark("idle");
  return h("details.panel.attempt", { "data-key": index, open: last },
    h("summary.row", null, sign,
      h("div.grow", null, h("h2", null, `Attempt ${attempt.number}`, retried && ", after a retry"),
        h("p.muted.clamp", null, withCode(capital(running ? "under way" : attempt.outcome ?? "cut short")))),
      h("span.muted.time", null, dotted(clock(attempt.started), !running && duration(millis(attempt.ended) - millis(attempt.started))))),
    h("ol.steps", null, attempt.steps.map(stepRow)),
    h("div.body", null, h("h3", null, "Changes"), attempt.diff ? diffFiles(attempt.diff, index) : h("p.muted", null, attempt.no_diff)));
}

/** @param {Step} step */
function stepMark(step) {
  switch (step.event) {
    case "check_finished": return step.baseline ? mark("idle") : mark(toneOf(step.outcome));
    case "verdict": return mark(toneOf(step.report?.verdict));
    case "task_finished": return mark(toneOf(step.status));
    case "rework": return mark("bad", "back");
    case "agent_finished": case "decision": return mark("busy", "said");
    case "warning": case "wait": return mark("warn");
    default: return mark("idle");
  }
}

/** @param {string} name */
const fileAddress = (name) => `file?${new URLSearchParams({ name })}`;

/** @param {Step} step */
function stepRow(step) {
  const said = step.event === "agent_finished";
  const findings = step.report?.findings ?? [];
  const message = step.event === "rework" ? told(step) : step.report ? `${step.role}: ${step.report.verdict}` : step.message;
  return h("li.row", { "data-key": step.time }, stepMark(step),
    h("div.grow", null,
      h("p", null, withCode(message), " ", h("span.muted", null, usageText(step.usage)), " ",
        step.log && !snapshot && h("a.aside", { href: fileAddress(step.log), target: "_blank" }, said ? "Transcript" : "Log")),
      step.report?.summary && h("blockquote", null, step.report.summary),
      findings.length > 0 && h("ul.findings", null, findings.map((finding) => h("li", null,
        badge(toneOf(finding.severity), finding.severity || "note"), h("p", null, finding.file && [h("code", null, finding.file), " "], withCode(finding.message))))),
      step.detail && (said ? h("blockquote", { tabindex: step.detail.length > 300 && 0 }, step.detail)
        : h("details.fold", { open: step.outcome === "failed" && !step.baseline }, h("summary", null, "Output"), output(step.detail))),
      step.files && h("ul.kept", null, step.files.map(keptFile))),
    h("time.muted.time.wide", null, clock(step.time, "seconds")));
}

/** @param {KeptFile} file */
function keptFile(file) {
  const picture = snapshot ? snapshot.pictures[file.path] : /\.(png|jpe?g|gif|webp)$/i.test(file.name) && fileAddress(file.path);
  const content = [picture && h("img", { src: picture, alt: "", loading: "lazy" }), h("span", null, file.name, " ", h("span.muted", null, fileSize(file.size)))];
  return h("li", { class: picture ? "picture" : null }, snapshot ? h("div", null, content) : h("a", { href: fileAddress(file.path), target: "_blank" }, content));
}

/**
 * @param {string} diff
 * @param {number} attempt
 */
function diffFiles(diff, attempt) {
  const files = diff.split(/^(?=diff --git )/m);
  return paged(`files ${attempt}`, files, 50, (file) => {
    const lines = file.trimEnd().split("\n");
    const start = lines.findIndex((line) => line.startsWith("@@"));
    const body = lines.slice(Math.max(start, 1));
    const changed = (sign) => (start < 0 ? 0 : body.filter((line) => line.startsWith(sign)).length);
    const name = lines[0].replace(/^diff --git "?a\/.* "?b\/(.*?)"?$/, "$1");
    return h("li", { "data-key": name }, h("details.file", { open: files.length <= 10 && body.length <= 400 },
      h("summary", null, h("span.grow", null, name), h("span.added", null, `+${changed("+")}`), h("span.removed", null, `−${changed("-")}`)),
      h("pre.diff", { tabindex: 0 }, diffBlocks(body))));
  });
}

/**
 * Joins neighbouring lines of one kind, so that a large diff is few elements.
 * @param {string[]} lines
 */
function diffBlocks(lines) {
  const blocks = [];
  for (const line of lines) {
    const kind = { "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? "same";
    if (blocks.at(-1)?.kind !== kind) blocks.push({ kind, text: "" });
    blocks.at(-1).text += line + "\n";
  }
  return h("code", null, blocks.map(({ kind, text }) => h("span", { class: kind }, text)));
}

const levelMeanings = {
  proven: "A check of this task's failed before the change, and passes after it.",
  reviewed: "An independent role approved the change.",
  checked: "Files changed, and the checks pass.",
  attested: "A person accepted it.",
};

/** @param {Receipt} receipt */
function receiptPanel(receipt) {
  const { level, pipeline, attempts, sandbox, usage, checks, verdicts = [], approvals = [], remarks = [] } = receipt.predicate;
  const facts = { Pipeline: `${pipeline}, ${count(attempts, "attempt")}`, Tree: h("code", null, receipt.subject[0].digest.gitTree.slice(0, 12)), Sandbox: sandbox, Spent: usageText(usage) };
  const row = (tone, title, remark) => h("li.row", null, mark(tone), h("div.grow", null, h("p", null, title), remark && h("p.muted", null, remark)));
  return panel("Receipt", badge("good", level),
    h("div.body", null, h("p", null, levelMeanings[level]),
      h("dl.table", null, Object.entries(facts).map(([name, value]) => value && [h("dt.muted", null, name), h("dd", null, value)]))),
    h("ul.rows", null,
      checks.length === 0 && row("idle", "No check ran"),
      checks.map((check) => row(toneOf(check.result), [h("b", null, check.name), " ", dotted(spaced(check.result),
        check.per_test_results && count(check.passed ?? 0, "test"), check.failed_before && "failed before")], h("code", null, check.command))),
      verdicts.map((verdict) => row(toneOf(verdict.verdict), [h("b", null, verdict.role), " ", verdict.verdict], verdict.summary)),
      approvals.map((approval) => row("good", [h("code", null, approval.path), ` approved by ${approval.by}`])),
      remarks.map((remark) => row("idle", remark))),
    h("div.body", null, h("details.fold", null, h("summary", null, "The whole statement"), output(JSON.stringify(receipt, null, 2)))));
}
