/** @type {[Lane, string, string, string][]} each with its title, colour, and words for when it is empty */
const lanes = [
  ["attention", "Needs attention", "warn", "Nothing to decide."],
  ["running", "Running", "busy", "No task is running."],
  ["queued", "Queued", "idle", "Nothing is left."],
  ["done", "Done", "good", "Nothing is done yet."],
];

/**
 * Returns a lane's tasks in the list's order, but the latest to land first.
 * @param {Card[]} cards
 * @param {Lane} lane
 */
function inLane(cards, lane) {
  const own = cards.filter((card) => card.lane === lane);
  if (lane !== "done") return own;
  return own.map((card) => ({ card, at: millis(card.landed ?? 0) })).sort((a, b) => b.at - a.at).map(({ card }) => card);
}

/** @param {View} view */
function boardPage(view) {
  const words = state.filter.toLowerCase().split(/\s+/).filter(Boolean);
  const found = view.tasks.filter((card) => words.every((word) => `${card.id} ${card.title} ${card.status} ${card.level ?? ""}`.toLowerCase().includes(word)));
  return [
    h("div.page-head", null,
      h("h1", null, "Board"),
      h("p.muted.grow", { role: "status" }, words.length > 0 && `${found.length.toLocaleString()} of `, count(view.tasks.length, "task")),
      h("input", { id: "filter", type: "search", value: state.filter, placeholder: "Filter by id, title or status   /", "aria-label": "Filter tasks" })),
    h("div.board", null, lanes.map(([lane, title, tone, none]) => {
      const cards = inLane(found, lane);
      return h("section.lane", { "data-lane": lane },
        h("h2", null, h("span.dot", { class: tone }), title, h("span.muted", null, cards.length.toLocaleString())),
        cards.length > 0 ? paged(lane, cards, 25, (card) => boardCard(card, view)) : empty(words.length > 0 ? "No match." : none));
    })),
  ];
}

/** @param {Card} card */
function cardBadge(card) {
  if (card.status === "done") return badge(card.level === "unproven" ? "idle" : "good", card.level);
  return badge(toneOf(card.status), card.held ? "held" : card.accepted ? "accepted" : card.status);
}

/**
 * @param {Card} card
 * @param {View} view
 */
function boardCard(card, view) {
  const worker = view.workers.find((one) => one.task === card.id);
  const remark = worker?.stage ?? card.reason ?? (card.after && `after ${card.after}`);
  const plain = card.status === "pending" && !card.held && !card.accepted;
  return h("li.card", { "data-key": card.id },
    taskLink(card.id, card.title),
    remark && h("p.muted.clamp", null, withCode(capital(remark))),
    !plain && h("p.facts", null, cardBadge(card), h("span.muted", null, dotted(card.attempts > 1 && count(card.attempts, "attempt"), card.commit?.slice(0, 8)))),
    decisionButtons(card));
}
