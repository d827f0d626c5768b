/** @type {Snapshot | null} what an exported file holds in place of a server */
const snapshot = JSON.parse(document.getElementById("snapshot").textContent || "null");

const state = {
  /** @type {View | null} */
  view: snapshot?.view ?? null,
  /** @type {Task | null} */
  task: null,
  /** Why the view or the task could not be had. */
  trouble: "",
  taskTrouble: "",
  filter: "",
  /** @type {Record<string, number>} how many rows each long list shows */
  shown: {},
  unit: "",
  zoom: 1,
  /** @type {Set<string>} the tasks whose decision is being carried out; "" is the run */
  acting: new Set(),
};

/** Reads the address: #PAGE?run=N&id=TASK. */
function route() {
  const [page, query] = location.hash.slice(1).split("?");
  const params = new URLSearchParams(query);
  return { page: page || "overview", run: params.get("run") ?? "", id: params.get("id") ?? "" };
}

/**
 * @param {string} page
 * @param {Record<string, string>} [more]
 */
function linkTo(page, more) {
  const query = String(new URLSearchParams(Object.entries({ run: route().run, ...more }).filter(([, value]) => value)));
  return `#${page}${query && "?"}${query}`;
}

function render() {
  const { view } = state;
  const { page, id } = route();
  const pages = { board: boardPage, timeline: timelinePage, workflows: workflowsPage, task: taskPage };
  const content = Object.hasOwn(pages, page) ? pages[page] : overviewPage;
  const troubles = [state.trouble, view?.problem].filter(Boolean);
  patch(document.getElementById("app"), h("div", null,
    view && header(view, page),
    h("main", { tabindex: -1, "data-key": page + id },
      h("div.troubles", { role: "alert" }, troubles.map((trouble) => h("p.notice.warn", null, withCode(capital(trouble))))),
      view && content(view))));
  const needed = view?.lanes.attention;
  document.title = dotted(needed && `${needed} to look at`, page === "task" && `Task ${id}`, view?.project, "Bridle");
}

/**
 * @param {View} view
 * @param {string} current
 */
function header(view, current) {
  const tabs = ["overview", "board", "timeline", view.workflows.length > 0 && "workflows"].filter(Boolean);
  const runName = (run) => dotted(`Run ${run.id}`, run.live ? "live" : clock(run.started, "day"), run.name);
  const runs = !view.run || view.runs.some((run) => run.id === view.run.id) ? view.runs : [...view.runs, view.run];
  return h("header.top", null, h("div.top-row", null,
    h("a.brand", { href: linkTo("overview") }, icon("logo"), h("b", null, "Bridle"), h("span", null, view.project)),
    h("nav", { "aria-label": "Pages" }, tabs.map((tab) => h("a", { href: linkTo(tab), "aria-current": tab === current && "page" }, capital(tab)))),
    snapshot && h("span.muted.made", null, `Exported ${clock(snapshot.made, "day")}`),
    !snapshot && runs.length > 0 && h("select", { id: "run", "aria-label": "Run" },
      h("option", { value: "", selected: !route().run }, "Latest run"),
      runs.map((run) => h("option", { value: run.id, selected: String(run.id) === route().run }, runName(run))))));
}

/** @type {Map<string, string>} the ETag of the last answer to each request */
const tags = new Map();

/**
 * Asks the server. It returns null where the answer is the same as last time.
 * @param {string} address
 * @param {object} [body]
 */
async function ask(address, body) {
  const request = body ? { method: "POST", body: JSON.stringify(body) } : { headers: { "If-None-Match": tags.get(address) ?? "" } };
  const response = await fetch(address, request).catch(() => {
    throw new Error("The dashboard's server does not answer, so this may be out of date. Start it again with `bridle serve`.");
  });
  if (response.status === 304) return null;
  const answer = response.headers.get("Content-Type") === "application/json" ? await response.json() : { message: await response.text() };
  if (!response.ok) throw new Error(answer.message);
  tags.set(address, response.headers.get("ETag"));
  return answer;
}

let visit = 0;
let timer = 0;
let taskStamp = "";

/** Fetches what the page shows, and again after a pause that grows with the time that this took. */
async function refresh() {
  const [mine, began, { page, run, id }] = [++visit, Date.now(), route()];
  clearTimeout(timer);
  let changed = true;
  try {
    const view = await ask(`view?${new URLSearchParams({ run })}`);
    if (mine !== visit) return;
    changed = Boolean(view || state.trouble);
    [state.view, state.trouble] = [view ?? state.view, ""];
    if (page === "task") changed = (await refreshTask(id)) || changed;
  } catch (error) {
    state.trouble = error.message;
  }
  if (mine !== visit) return;
  if (changed || state.view.run?.live || state.view.workers.length > 0) render();
  if (!document.hidden) timer = setTimeout(refresh, Math.min(700 + 2 * (Date.now() - began), 5000));
}

/**
 * Fetches a task if anything has happened to it, which saves reading its diffs every second.
 * @param {string} id
 */
async function refreshTask(id) {
  const { view } = state;
  const stamp = JSON.stringify([id, view.tasks.find((card) => card.id === id), view.feed.findLast((event) => event.task === id),
    view.workers.find((worker) => worker.task === id)?.since]);
  if (stamp === taskStamp) return false;
  try {
    const task = await ask(`task?${new URLSearchParams({ run: view.run?.id ?? "", id })}`);
    if (id === route().id) [state.task, state.taskTrouble, taskStamp] = [task ?? state.task, "", stamp];
  } catch (error) {
    state.taskTrouble = error.message;
  }
  return true;
}

/** Shows the page that the address names. */
async function arrive() {
  const { id } = route();
  const card = state.view?.tasks.find((task) => task.id === id);
  state.task = snapshot && (Object.hasOwn(snapshot.tasks, id) ? snapshot.tasks[id] : card && { ...card, history: [] });
  [state.taskTrouble, taskStamp] = [snapshot && !state.task ? `This run has no task ${id}.` : "", ""];
  render();
  if (!snapshot) await refreshAll();
}

function refreshAll() {
  tags.clear();
  return refresh();
}

/** @type {Record<string, (data: DOMStringMap) => void>} what a button does, by its data-do */
const controls = {
  decide: ({ action, task }) => confirmDecision(action, task ?? ""),
  more: ({ list, rows }) => (state.shown[list] = Number(rows)),
  unit: ({ unit }) => (state.unit = unit),
  zoom: ({ zoom }) => (state.zoom = Number(zoom)),
  copy: ({ text }) => navigator.clipboard.writeText(text).then(() => toast("Copied."), () => toast("The browser did not allow copying.", true)),
  dismiss: () => document.getElementById("toast").replaceChildren(),
};

function start() {
  document.addEventListener("click", ({ target }) => {
    const data = target.closest("[data-do]")?.dataset;
    if (!data) return;
    controls[data.do](data);
    render();
  });
  document.addEventListener("input", ({ target }) => {
    if (target.id === "run") location.hash = linkTo(route().page === "task" ? "overview" : route().page, { run: target.value });
    if (target.id !== "filter") return;
    state.filter = target.value;
    render();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, select, dialog")) return;
    event.preventDefault();
    history.pushState(null, "", linkTo("board"));
    render();
    document.getElementById("filter")?.focus();
  });
  document.addEventListener("visibilitychange", () => snapshot || document.hidden || refreshAll());
  addEventListener("resize", render); // a narrow axis has fewer labels
  addEventListener("hashchange", () => {
    arrive();
    scrollTo(0, 0);
    if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
  });
  arrive();
}
