/** @type {Record<Action, {explanation: string, note?: string}>} */
const questions = {
  accept: { explanation: "Your word stands in for a reviewer's. The checks run again, and the work lands if they pass." },
  reject: { explanation: "The work does not land, and the task has failed. The work is kept, and a retry carries on from there.", note: "Why? A retry tells the agent." },
  retry: { explanation: "The task gets fresh attempts, from the work that was kept.", note: "A note for the agent" },
  cancel: { explanation: "It stops now. The work so far is kept, and you can carry on from there." },
};

/**
 * @param {Action} action
 * @param {string} task "" for the run
 * @param {boolean} [first]
 */
function decisionButton(action, task, first) {
  const what = task ? `task ${task}` : "run";
  return !snapshot && h("button", {
    "data-key": action, "data-do": "decide", "data-action": action, "data-task": task, class: first && action !== "cancel" && "primary",
    "aria-label": `${capital(action)} ${what}`, disabled: state.acting.has(task),
  }, capital(action), !task && " run");
}

/** @param {Card} card */
const decisionButtons = (card) =>
  !snapshot && card.actions && h("div.buttons", null, card.actions.map((action, i) => decisionButton(action, card.id, i === 0)));

/**
 * @param {Action} action
 * @param {string} task
 */
function confirmDecision(action, task) {
  const dialog = document.getElementById("ask");
  const { explanation, note } = questions[action];
  // The run is the one that the person is looking at, even if another starts while they think.
  const run = state.view.run?.id ?? 0;
  const field = note && h("textarea", { rows: 3, maxlength: 10000 });
  const [back, go] = [h("button", null, "Go back"), h("button.primary", { id: "confirm", autofocus: !note }, action === "cancel" ? "Stop it" : capital(action))];
  back.addEventListener("click", () => dialog.close());
  go.addEventListener("click", () => {
    dialog.close();
    decide({ run, action, task, note: field?.value ?? "" });
  });
  dialog.replaceChildren(h("div", null,
    h("h2", { id: "ask-title" }, `${capital(action)} ${task ? `task ${task}` : "the run"}?`),
    task && h("p.subject", null, withCode(state.view.tasks.find((card) => card.id === task)?.title ?? "")),
    h("p.muted", null, explanation),
    note && h("label", null, note, field),
    h("div.buttons", null, back, go)));
  dialog.showModal();
}

/** @param {{run: number, action: Action, task: string, note: string}} request */
async function decide(request) {
  state.acting.add(request.task);
  toast(request.action === "accept" ? "Running the checks…" : "One moment…", false, true);
  render();
  try {
    toast((await ask("act", request)).message);
  } catch (error) {
    toast(error.message, true);
  }
  state.acting.delete(request.task);
  await refreshAll();
  if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
}

/**
 * @param {string} message
 * @param {boolean} [failed]
 * @param {boolean} [pending] it stays until the next one, as a failure does
 */
function toast(message, failed, pending) {
  const shown = h("div", null, mark(failed ? "bad" : pending ? "busy" : "good"), h("p", null, withCode(capital(message))),
    h("button.quiet", { "data-do": "dismiss", "aria-label": "Dismiss" }, icon("bad")));
  document.getElementById("toast").replaceChildren(shown);
  if (!failed && !pending) setTimeout(() => shown.remove(), 10000);
}
