/** @param {View} view */
function overviewPage(view) {
  const needed = view.tasks.filter((card) => card.lane === "attention");
  const landed = inLane(view.tasks, "done").filter((card) => card.landed);
  const queued = inLane(view.tasks, "queued");
  return [
    hero(view),
    view.run && tiles(view),
    h("div.columns", { class: !view.run && "single" },
      h("div.stack", null,
        needed.length > 0 && panel("Needs attention", badge("warn", needed.length), paged("needed", needed, 8, neededRow)),
        view.workers.length > 0 && panel("At work", null, h("ul.rows", null, view.workers.map(workerRow))),
        !view.list && view.workflows.map(workflowPanel),
        view.spans.length > 0 && panel("Timeline", h("a", { href: linkTo("timeline") }, "In detail"), timeline(view, 1)),
        landed.length > 0 && panel("Landed", h("a", { href: linkTo("board") }, "All tasks"), paged("landed", landed, 6, landedRow)),
        !view.run && queued.length > 0 && panel("To do", h("a", { href: linkTo("board") }, "All tasks"), paged("to do", queued, 10, queuedRow))),
      h("div.stack", null,
        view.curve.length > 0 && spendPanel(view),
        view.feed.length > 0 && panel("Latest", null, paged("feed", view.feed.toReversed(), 8, feedRow)))),
  ];
}

/**
 * Skipped tasks share the lane of the done ones, and do not count as done.
 * @param {View} view
 */
const skippedIn = (view) => view.tasks.filter((card) => card.status === "skipped").length;

/** @param {View} view */
function hero(view) {
  const { run } = view;
  const skipped = skippedIn(view);
  const parts = [["good", "done", view.lanes.done - skipped], ["idle", "skipped", skipped], ["busy", "running", view.lanes.running], ["warn", "need attention", view.lanes.attention],
    ["idle", "queued", view.lanes.queued]].filter(([, , n]) => n);
  return h("section.hero", null,
    h("div.hero-top", null,
      h("p.eyebrow", null,
        run ? badge(run.live ? "busy live" : run.stopped ? "warn" : "idle", run.live ? "Running" : run.stopped ? "Stopped" : "Finished") : badge("idle", "No run yet"),
        h("span", null, run ? dotted(`Run ${run.id}`, run.name, clock(run.started, "day")) : view.list)),
      (run?.live || view.workers.length > 0) && decisionButton("cancel", "")),
    h("h1", null, clauses(capital(view.headline))),
    run?.stopped && !view.headline.includes(run.stopped) && h("p.muted", null, withCode(capital(run.stopped))),
    parts.length > 0 && h("div.progress", { role: "img", "aria-label": parts.map(([, name, n]) => `${n} ${name}`).join(", ") },
      parts.map(([tone, name, n]) => h("span", { class: tone, "--share": n, "data-key": name }))),
    view.next && command(run ? "To carry on" : "To start", view.next));
}

/**
 * Keeps each number on one line with its word.
 * @param {string} line
 */
const clauses = (line) => line.split(/(\b\d+ (?:needs? you|to do|[a-z]+))/).map((part, i) => (i % 2 ? h("span.clause", null, part) : part));

/**
 * @param {string} label
 * @param {string} line
 */
const command = (label, line) => h("p.command", null, h("span.muted", null, label), h("code", null, line),
  h("button.quiet", { "data-do": "copy", "data-text": line, "aria-label": "Copy the command" }, "Copy"));

/** @param {View} view */
function tiles(view) {
  const { run, lanes, spend: [main, ...others] } = view;
  const tile = (label, value, rest, remark) =>
    h("div.tile", null, h("dt", null, label), h("dd.value", null, value, rest && h("small", null, rest)), h("dd.muted", null, clauses(remark)));
  const statuses = Map.groupBy(view.tasks.filter((card) => card.lane === "attention"), (card) => card.status);
  const skipped = skippedIn(view);
  const levels = [...Object.entries(view.levels).sort((a, b) => b[1] - a[1]), ["skipped", skipped]].filter(([, n]) => n);
  const left = view.finish && millis(view.finish) - now();
  const outlook = !view.finish ? "no estimate yet" : left > 1000 ? `about ${duration(left)} left, until ${clock(view.finish)}` : "taking longer than its pace so far";
  return h("dl.tiles", null,
    view.tasks.length > 0 && [
      tile("Done", ((lanes.done ?? 0) - skipped).toLocaleString(), ` of ${view.tasks.length.toLocaleString()}`, levels.map(([level, n]) => `${n} ${level}`).join(", ") || "none yet"),
      tile("Need attention", lanes.attention ?? 0, "", [...statuses].map(([status, cards]) => `${cards.length} ${status}`).join(", ") || "nothing to decide")],
    main ? tile("This run spent", figure(main.unit, main.run), main.unit !== "cost_usd" && ` ${unitName(main.unit)}`,
      dotted(main.limit && `${Math.round((100 * main.total) / main.limit)}% of the limit`,
        others.map((other) => amount(other.unit, other.run)).join(", ")) || "no limit is set")
      : tile("This run spent", 0, "", "no agent was called"),
    tile(run.live ? "Running for" : "Took", duration((run.live ? now() : millis(run.ended)) - millis(run.started)), "",
      run.live ? outlook : `${clock(run.started)} to ${clock(run.ended)}`));
}

/**
 * Shows the start of a list, so that the page stays small however long the list is.
 * @template T
 * @param {string} name
 * @param {T[]} items
 * @param {number} first
 * @param {(item: T) => Child} row
 */
function paged(name, items, first, row) {
  const shown = state.shown[name] ?? first;
  const more = Math.min(items.length - shown, 100);
  return [
    h("ul.rows", null, items.slice(0, shown).map(row)),
    more > 0 && h("button.more", { "data-do": "more", "data-list": name, "data-rows": shown + more },
      `Show ${more} more`, items.length > shown + more && ` of ${(items.length - shown).toLocaleString()}`),
  ];
}

/**
 * @param {string} id
 * @param {string} [title]
 */
const taskLink = (id, title) => h("a.task", { href: linkTo("task", { id }) }, h("span.id", null, id), " ", withCode(title ?? ""));

/** @param {Card} card */
const neededRow = (card) => h("li.row.wraps", { "data-key": card.id },
  mark(toneOf(card.status)),
  h("div.grow", null, taskLink(card.id, card.title), h("p.muted", null, h("b", null, capital(card.status), ": "), withCode(card.reason ?? ""))),
  decisionButtons(card));

/** @param {Card} card */
const landedRow = (card) => h("li.row", { "data-key": card.id },
  mark("good"), h("div.grow", null, taskLink(card.id, card.title)), cardBadge(card), h("code.wide", null, card.commit.slice(0, 8)));

/** @param {Card} card */
const queuedRow = (card) => h("li.row", { "data-key": card.id }, mark("idle"), h("div.grow", null, taskLink(card.id, card.title)));

/** @param {Worker} worker */
function workerRow(worker) {
  const waits = worker.until && millis(worker.until) - now();
  return h("li.row", { "data-key": worker.task ?? "" },
    h("span.mark", { class: waits ? "warn" : "busy" }, worker.number || icon("busy")),
    h("div.grow", null,
      worker.title ? taskLink(worker.task, worker.title) : h("b", null, worker.task ?? "The branch"),
      h("p.muted", null, dotted(capital(worker.stage), worker.attempt > 1 && `attempt ${worker.attempt}`)),
      worker.action && h("p.action", null, worker.action)),
    waits ? badge("warn", `resumes in ${duration(waits)}`) : h("span.muted.time", null, duration(Math.max(now() - millis(worker.since), 1000))));
}

/** @param {Step} event */
function feedRow(event) {
  const known = event.task && state.view.list;
  return h("li.row.news", { "data-key": event.time },
    h("time.muted.time", null, clock(event.time)),
    h("p.grow", null, known && [taskLink(event.task), " "], withCode(told(event))));
}
