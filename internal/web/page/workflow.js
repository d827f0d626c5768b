/** @param {View} view */
function workflowsPage(view) {
  return [
    h("div.page-head", null, h("h1", null, "Workflows")),
    view.workflows.length > 0 ? h("div.stack", null, view.workflows.map(workflowPanel)) : empty("This project has no workflow."),
  ];
}

/** @param {View["workflows"][number]} workflow */
function workflowPanel({ file, graph, problem }) {
  return panel(file, graph && badge(toneOf(graph.status), graph.status ?? "not started"), graph ? drawGraph(graph) : empty(problem));
}

/**
 * Puts each node in the row below all that lead to it. An edge that closes a loop does not count.
 * @param {Graph} graph
 * @returns {Map<string, number>}
 */
function rankNodes(graph) {
  const leaving = Map.groupBy(graph.edges, (edge) => edge.from);
  const [order, seen] = [[], new Set()];
  const walk = (id) => {
    if (seen.has(id)) return;
    seen.add(id);
    leaving.get(id)?.forEach((edge) => walk(edge.to));
    order.unshift(id);
  };
  [...(graph.initial ?? []), ...graph.nodes.map((node) => node.id)].forEach(walk);
  const position = new Map(order.map((id, i) => [id, i]));
  const ranks = new Map(order.map((id) => [id, 0]));
  for (const id of order) {
    for (const { to } of leaving.get(id) ?? []) {
      if (position.get(to) > position.get(id)) ranks.set(to, Math.max(ranks.get(to), ranks.get(id) + 1));
    }
  }
  return ranks;
}

const box = { width: 190, height: 54, across: 24, down: 52, margin: 12, detour: 22 };

/**
 * @param {string} words
 * @param {number} limit
 */
const shortened = (words, limit) => ([...words].length > limit ? [...words].slice(0, limit - 1).join("") + "…" : words);

/**
 * @param {Graph} graph
 * @returns {Child}
 */
function drawGraph(graph) {
  const ranks = rankNodes(graph);
  const rows = Map.groupBy(graph.nodes, (node) => ranks.get(node.id));
  const rowWidth = (row) => row.length * (box.width + box.across) - box.across;
  const inner = Math.max(0, ...[...rows.values()].map(rowWidth));
  const places = new Map();
  for (const [rank, row] of rows) {
    row.forEach((node, i) => places.set(node.id, {
      rank, x: box.margin + (inner - rowWidth(row)) / 2 + i * (box.width + box.across), y: box.margin * 3 + rank * (box.height + box.down),
    }));
  }
  let detours = 0;
  const edges = graph.edges.map((edge) => {
    const [from, to] = [places.get(edge.from), places.get(edge.to)];
    return drawEdge(from, to, edge.label, to.rank === from.rank + 1 ? 0 : box.margin + inner + ++detours * box.detour);
  });
  const [width, height] = [inner + 2 * box.margin + (detours && detours * box.detour + 12), rows.size * (box.height + box.down) + box.margin];
  return [
    h("div.graph", null,
      h("div.scroller", { tabindex: 0, role: "img", "aria-label": `The graph of ${graph.id}, which the list beside it describes` },
        h("svg", { width, height, viewBox: `0 0 ${width} ${height}` }, edges, graph.nodes.map((node) => drawNode(node, places.get(node.id))))),
      h("ul.rows", null, graph.nodes.map((node) => nodeRow(node, graph)))),
    graph.nodes.map((node) => node.child && [h("h3.body", null, `Inside ${node.title}`), drawGraph(node.child)]),
  ];
}

/**
 * Draws an edge from the foot of a node to the head of another. With a detour, it goes round the side at that x.
 * @param {{x: number, y: number}} from
 * @param {{x: number, y: number}} to
 * @param {string | undefined} label
 * @param {number} detour
 */
function drawEdge(from, to, label, detour) {
  const along = box.width * (detour ? 0.85 : 0.5);
  const [x1, y1, x2, y2] = [from.x + along, from.y + box.height, to.x + along, to.y];
  const middle = (y1 + y2) / 2;
  const path = detour ? `M${x1} ${y1}v14H${detour}V${y2 - 16}H${x2}V${y2 - 6}` : `M${x1} ${y1}C${x1} ${middle} ${x2} ${middle} ${x2} ${y2 - 6}`;
  return h("g.edge", { class: detour ? "detour" : null }, h("path", { d: path }), h("path.arrow", { d: `M${x2} ${y2}l-4.5 -8h9z` }),
    label && !detour && h("text", { x: (x1 + x2) / 2, y: middle + 2 }, shortened(label, 18)), label && h("title", null, label));
}

/**
 * @param {GraphNode} node
 * @param {{x: number, y: number}} place
 */
const drawNode = (node, { x, y }) => h("g.node", { class: toneOf(node.standing), transform: `translate(${x} ${y})` },
  h("title", null, node.title),
  h("rect", { width: box.width, height: box.height, rx: node.type === "terminal" ? box.height / 2 : 10 }),
  h("text.name", { x: box.width / 2, y: 23 }, shortened(node.title, 23)),
  h("text", { x: box.width / 2, y: 41 }, dotted(spaced(node.type), node.standing)));

/**
 * @param {GraphNode} node
 * @param {Graph} graph
 */
function nodeRow(node, graph) {
  const ways = graph.edges.filter((edge) => edge.from === node.id).map((edge) => `to ${edge.to}${edge.label ? ` (${edge.label})` : ""}`);
  return h("li.row", null, mark(toneOf(node.standing)),
    h("div.grow", null, h("p", null, h("span.id", null, node.id), " ", node.title !== node.id && node.title),
      h("p.muted", null, capital([...ways, ...(node.ends ?? []).map(spaced)].join("; "))),
      node.standing === "waiting" && node.question && h("blockquote", null, node.question)),
    node.standing && badge(toneOf(node.standing), node.standing));
}
