const spanKinds = {
  writing: "Agent writing", judging: "Agent judging", checking: "Checks", waiting: "Waiting for the provider",
  landed: "Landed", sent_back: "Sent back", halted: "Halted",
};

/**
 * Returns where a time lies between a start and the run's end, from 0 to 1, and that axis.
 * @param {View} view
 * @param {string} start
 * @param {number} ticks
 */
function timeScale(view, start, ticks) {
  const from = millis(start);
  const length = Math.max((view.run.live ? now() : millis(view.run.ended)) - from, 1);
  const labels = Array.from({ length: ticks + 1 }, (_, i) => clock(from + (length * i) / ticks, length / ticks < 120e3 ? "seconds" : "minutes"));
  return {
    /** @param {string | number} time */
    place: (time) => Math.min(Math.max((millis(time) - from) / length, 0), 1),
    axis: h("div.axis", { "aria-hidden": "true" }, labels.map((label) => h("span", null, label))),
  };
}

/** @param {Span} span */
const spanLength = (span) => millis(span.end ?? now()) - millis(span.start);

/**
 * Draws a row for each worker. The list on the timeline's page says the same for a keyboard or a screen reader.
 * @param {View} view
 * @param {number} zoom
 */
function timeline(view, zoom) {
  const { place, axis } = timeScale(view, view.earlier_spans ? view.spans[0].start : view.run.started, innerWidth < 700 ? 2 * zoom : 4 * zoom);
  const rows = [...Map.groupBy(view.spans, (span) => span.worker)].sort(([a], [b]) => (a || Infinity) - (b || Infinity));
  const name = (worker) => (worker ? `Worker ${worker}` : rows.length > 1 ? "Merge queue" : "Worker");
  const draw = (span) => {
    const [from, moment] = [place(span.start), span.end === span.start];
    const width = place(span.end ?? now()) - from;
    return h(moment ? "a.moment" : "a.span", {
      class: span.kind, "--from": percent(from), "--width": percent(width), tabindex: -1,
      href: view.list && span.task ? linkTo("task", { id: span.task }) : null,
      title: dotted(span.task, span.label, clock(span.start, "seconds"), !moment && duration(spanLength(span))),
    }, span.kind !== "checking" && width * zoom > 0.02 && h("span", null, span.task));
  };
  const kinds = new Set(view.spans.map((span) => span.kind));
  return [
    h("div.timeline", null,
      h("div.workers", { "aria-hidden": "true" }, rows.map(([worker]) => h("div", null, name(worker)))),
      h("div.scroller", { tabindex: 0, role: "group", "aria-label": `The stages of ${count(rows.length, "worker")} over time` },
        h("div.tracks", { "--zoom": zoom, "aria-hidden": "true" }, rows.map(([, spans]) => h("div.track", null, spans.map(draw))), axis))),
    h("ul.legend", null, Object.entries(spanKinds).map(([kind, label]) => kinds.has(kind) && h("li", null, h("span.key", { class: kind }), label))),
    view.earlier_spans > 0 && h("p.muted.foot", null, `The first ${count(view.earlier_spans, "stage")} are left out. Each task's page has all of its own.`),
  ];
}

/** @param {View} view */
function timelinePage(view) {
  const zooms = h("div.switch", { role: "group", "aria-label": "Zoom" },
    [1, 4, 16].map((zoom) => h("button", { "data-do": "zoom", "data-zoom": zoom, "aria-pressed": String(zoom === state.zoom) }, `${zoom}×`)));
  return [
    h("div.page-head", null, h("h1", null, "Timeline"), view.run && h("p.muted", null, dotted(`Run ${view.run.id}`, view.run.name))),
    view.spans.length === 0 ? empty("Nothing has run yet.") : h("div.stack", null,
      panel("Workers and stages", zooms, timeline(view, state.zoom)),
      h("div.columns", null, h("div.stack", null, timeByTask(view)), h("div.stack", null, view.curve.length > 0 && spendPanel(view)))),
  ];
}

/** @param {View} view */
function timeByTask(view) {
  const kinds = ["writing", "judging", "checking", "waiting"];
  const titles = new Map(view.tasks.map((card) => [card.id, card.title]));
  const sum = (spans) => spans.reduce((total, span) => total + spanLength(span), 0);
  const tasks = [...Map.groupBy(view.spans.filter((span) => span.task), (span) => span.task)]
    .map(([id, spans]) => ({ id, total: sum(spans), parts: kinds.map((kind) => [kind, sum(spans.filter((span) => span.kind === kind))]).filter(([, ms]) => ms) }))
    .sort((a, b) => b.total - a.total);
  return panel("Where the time went", null, paged("times", tasks, 10, ({ id, total, parts }) => {
    const label = parts.map(([kind, ms]) => `${kind} ${duration(ms)}`).join(", ") || "no time";
    return h("li.row", { "data-key": id },
      h("div.grow", null, titles.has(id) ? taskLink(id, titles.get(id)) : id,
        h("div.split", { role: "img", "aria-label": label, title: label, "--width": percent(total / (tasks[0].total || 1)) },
          parts.map(([kind, ms]) => h("span", { class: kind, "--share": ms })))),
      h("span.muted.time", null, duration(total)));
  }));
}

/** @param {View} view */
function spendPanel(view) {
  const chosen = view.spend.find((one) => one.unit === state.unit) ?? view.spend[0];
  if (!chosen) return null;
  const { unit, limit, total } = chosen;
  const { place, axis } = timeScale(view, view.run.started, 2);
  // A prompt counts from its launch, and a point is added only when its call ends.
  const top = Math.max(view.curve.at(-1).usage[unit] ?? 0, chosen.run, 1e-9);
  const points = [...view.curve, { time: view.run.ended ?? now(), usage: { [unit]: top } }];
  const line = "M0 100" + points.map(({ time, usage }) => `H${(100 * place(time)).toFixed(2)}V${(100 - (98 * (usage[unit] ?? 0)) / top).toFixed(2)}`).join("");
  const units = view.spend.length > 1 && h("div.switch", { role: "group", "aria-label": "Unit" }, view.spend.map((one) =>
    h("button", { "data-do": "unit", "data-unit": one.unit, "aria-pressed": String(one === chosen) }, capital(unitName(one.unit)))));
  return panel("Spend", units, h("div.chart", null,
    h("p.peak", null, amount(unit, top)),
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `Spend over time, rising to ${amount(unit, top)}` },
      h("path.grid", { d: "M0 2H100M0 51H100M0 100H100" }), h("path.area", { d: line + "V100Z" }), h("path.line", { d: line })),
    axis,
    limit > 0 && h("div.meter", { class: total >= limit && "warn", "--width": percent(Math.min(total / limit, 1)) }),
    (limit > 0 || total > chosen.run) && h("p.muted", null, `All runs of this list: ${figure(unit, total)}`, limit > 0 && ` of ${figure(unit, limit)}`)));
}
