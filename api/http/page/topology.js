// Draws the stages and the topics between them in layers, from the top down.

const kMostTopics = 6;
const kMostSteps = 12;
const kMostLanes = 48;

/** Topics with the same writers and reader share a node. A repartition is only an edge. */
function graphOf(stages) {
  const nodes = new Map(stages.map((stage) => [`stage ${stage.name}`, { stage }]));
  const topics = new Map();
  for (const stage of stages) {
    const node = nodes.get(`stage ${stage.name}`);
    const topicOf = ({ topic, repartition }) =>
      topics.get(topic) ?? topics.set(topic, { topic, repartition, writers: [] }).get(topic);
    for (const read of stage.reads) Object.assign(topicOf(read), { reader: node, read });
    for (const write of stage.writes) topicOf(write).writers.push({ node, write });
  }

  const edges = [];
  const connect = (from, to, flow) => {
    const edge = edges.find((each) => each.from === from && each.to === to);
    if (edge) edge.rate += flow.per_second;
    else edges.push({ from, to, rate: flow.per_second });
  };
  const draw = ({ topic, reader, read, writers }) => {
    const key = JSON.stringify([reader?.stage.name, writers.map(({ node }) => node.stage.name)]);
    const group = nodes.get(key) ?? nodes.set(key, { flows: [] }).get(key);
    const total = (field) => sum(writers, ({ write }) => write[field]);
    group.flows.push(reader ? read : { topic, records: total("records"), per_second: total("per_second") });
    for (const { node, write } of writers) connect(node, group, write);
    if (reader) connect(group, reader, read);
  };
  const closesLoop = ({ reader, writers }) => {
    const reached = new Set([reader]);
    for (const node of reached) for (const { from, to } of edges) if (from === node) reached.add(to);
    return writers.some(({ node }) => reached.has(node));
  };

  const firstWriter = ({ writers }) => stages.indexOf(writers[0]?.node.stage);
  const all = [...topics.values()].sort((a, b) => firstWriter(a) - firstWriter(b));
  for (const topic of all.filter(({ repartition }) => repartition)) {
    // A repartition that leads back up has no arrow, and its reader marks it.
    topic.read.returns = closesLoop(topic);
    if (!topic.read.returns) for (const { node } of topic.writers) connect(node, topic.reader, topic.read);
  }
  for (const topic of all.filter(({ repartition }) => !repartition)) {
    // A topic that feeds back is drawn twice, where it is read and where it is written.
    const parts = closesLoop(topic) ? [{ ...topic, writers: [] }, { ...topic, reader: undefined }] : [topic];
    parts.forEach(draw);
  }
  return { nodes: [...nodes.values()], edges };
}

/** Puts each node below all that feed it, and each input just above its reader. */
function deepen({ nodes, edges }) {
  const depthOf = (node) =>
    (node.depth ??= Math.max(-1, ...edges.filter(({ to }) => to === node).map(({ from }) => depthOf(from))) + 1);
  nodes.forEach(depthOf);
  for (const { from, to } of edges) {
    if (from.flows && !edges.some((edge) => edge.to === from)) from.depth = to.depth - 1;
  }
}

/** An edge gets a passage in each layer that it crosses, so that it runs between the nodes. */
function layersOf(graph) {
  deepen(graph);
  const layers = [];
  const place = (node) => (layers[node.depth] ??= []).push(Object.assign(node, { above: [], below: [] }));
  graph.nodes.forEach(place);
  for (const edge of graph.edges) {
    edge.route = [edge.from];
    for (let depth = edge.from.depth + 1; depth <= edge.to.depth; ++depth) {
      const next = depth === edge.to.depth ? edge.to : { depth };
      if (next !== edge.to) place(next);
      edge.route.at(-1).below.push(next);
      next.above.push(edge.route.at(-1));
      edge.route.push(next);
    }
  }

  // Moving each node towards its neighbours, down and up and down again, undoes most crossings.
  const number = (layer) => layer.forEach((node, index) => (node.x = index - layer.length / 2));
  layers.forEach(number);
  for (const side of ["above", "below", "above"]) {
    const pull = (node) => (node[side].length ? sum(node[side], ({ x }) => x) / node[side].length : node.x);
    for (const layer of side === "above" ? layers : [...layers].reverse()) {
      number(layer.sort((a, b) => pull(a) - pull(b)));
    }
  }
  return layers;
}

/** A capture is over in a moment, so its totals tell more than its rates. */
function flowRow(status, name, flow) {
  const idle = dim(status.rehearsal ? count(flow.records) : rate(0));
  return html("div.row", { title: `${flow.topic}: ${plural(flow.records, "record")} so far` },
    code(name),
    flow.lag > 0 && html("b", {}, `lag ${count(flow.lag)}`),
    flow.per_second > 0 ? html("span", {}, rate(flow.per_second)) : idle);
}

/** With too many to list, those that lag most or are busiest. */
function flowRows(status, flows, nameOfFlow) {
  const shown = flows.length <= kMostTopics ? flows : [...flows]
    .sort((a, b) => (b.lag ?? 0) - (a.lag ?? 0) || b.records - a.records).slice(0, kMostTopics - 1);
  return [
    shown.map((flow) => flowRow(status, nameOfFlow(flow), flow)),
    shown.length < flows.length && dim(`and ${flows.length - shown.length} more`),
  ];
}

/** A square for each of a stage's tasks. Those that run here come first if not all can be shown. */
function lanesOf(status, stage, here) {
  const lanes = here.map(({ task, state }) => ({ at: task.partition, tone: state.tone, word: state.word }));
  for (const { id, tasks } of status.instances) {
    if (id === status.instance || !Object.hasOwn(tasks, stage.name)) continue;
    for (const at of tasks[stage.name]) lanes.push({ at, tone: "elsewhere", word: `on ${id}` });
  }
  const shown = lanes.slice(0, kMostLanes).sort((a, b) => a.at - b.at);
  return html("div.lanes", {},
    shown.map(({ at, tone, word }) => html(`i.${tone}`, { title: `${stage.name}[${at}]: ${word}` })),
    lanes.length > shown.length && dim(`+${lanes.length - shown.length}`));
}

function stageNode(status, stage) {
  const here = status.tasks.filter((task) => task.stage === stage.name)
    .map((task) => ({ task, state: stateOf(status, task) })).sort((a, b) => a.state.rank - b.state.rank);
  const held = status.cuts.find((cut) =>
    cut.held_by.startsWith(`${stage.name}[`) && toneOfAge(status, cut.staleness_ms));
  let state = here[0]?.state ?? { tone: "plain", word: "not here" };
  if (held && state.tone !== "problem") state = { tone: toneOfWait(held.staleness_ms), word: "holds the cut" };

  // One call in the program may have made several steps.
  const distinct = stage.steps.filter(({ label }, index) => label !== stage.steps[index - 1]?.label);
  const steps = distinct.slice(0, kMostSteps).map(({ label, where }, index) =>
    [index > 0 && dim(" · "), html("span", { title: where }, label)]);
  const unlisted = distinct.length - steps.length;
  const list = (what, names) => names.length > 0 && html("div.dim", {}, `${what} ${names.join(", ")}`);
  return html(`div.node.stage.${state.tone}`, { "data-filter": stage.name, title: "List its tasks" },
    html("div.row", {}, html("b", { title: stage.name }, stage.name), state.tone !== "good" && tag(state.tone, state.word)),
    lanesOf(status, stage, here),
    flowRows(status, stage.reads.filter((read) => read.repartition), (read) => `${read.returns ? "↺" : "↳"} ${read.repartition}`),
    html("div.steps", {}, steps, unlisted > 0 && dim(` and ${unlisted} more`),
      list("keeps", stage.stores), list("looks up", stage.steps.flatMap((step) => step.looks_up))));
}

function edgeShapes(edge, edges) {
  // The edges that meet at one side of a node are spread along it, in the order of their other ends.
  const port = (node, neighbourOf, peers) => {
    peers.sort((a, b) => neighbourOf(a).box.middle - neighbourOf(b).box.middle);
    const gap = Math.min(40, node.box.width / (peers.length + 1));
    return node.box.middle + gap * (peers.indexOf(edge) - (peers.length - 1) / 2);
  };
  const { from, to, route } = edge;
  let x = port(from, (each) => each.route[1], edges.filter((each) => each.from === from));
  let y = from.box.floor;
  let d = `M${x},${from.box.bottom}`;
  for (const node of route.slice(1)) {
    const isLast = node === to;
    const nextX = isLast ? port(to, (each) => each.route.at(-2), edges.filter((each) => each.to === to)) : node.box.middle;
    const nextY = node.box.top - (isLast ? 6 : 0);
    d += ` V${y} C${x},${y + 22} ${nextX},${nextY - 22} ${nextX},${nextY}`;
    [x, y] = [nextX, isLast ? nextY : node.box.bottom];
  }
  return [
    svg("path", { d, class: edge.rate > 0 ? "flowing" : "" }),
    svg("path", { d: `M${x - 4},${y} h8 l-4,6 z`, class: "head" }),
  ];
}

function drawTopology(status) {
  const graph = graphOf(status.stages);
  const layers = layersOf(graph);
  const elementOf = ({ stage, flows }) => {
    if (stage) return stageNode(status, stage);
    return flows ? html("div.node.topics", {}, flowRows(status, flows, (flow) => flow.topic)) : html("div.passage", {});
  };
  show("legend", status.rehearsal ? "with the records so far" : "with this instance's rates and lag");
  show("nodes", layers.map((layer) => html("div.layer", {}, layer.map(elementOf))));

  // The browser has placed the nodes, and the edges follow them.
  const origin = byId("drawing").getBoundingClientRect();
  layers.forEach((layer, depth) => {
    const row = byId("nodes").children[depth];
    const floor = row.getBoundingClientRect().bottom - origin.top;
    layer.forEach((node, index) => {
      const { left, width, top, bottom } = row.children[index].getBoundingClientRect();
      node.box = { width, floor, middle: left + width / 2 - origin.left, top: top - origin.top, bottom: bottom - origin.top };
    });
  });
  show("edges", graph.edges.map((edge) => edgeShapes(edge, graph.edges)));
}
