// Asks the instance for its status each second, and shows it.

const kPollMs = 1_000;
const kPatienceMs = 4_000;
const kHistorySeconds = 600;
const kFewTasks = 12;
const kMostTasks = 500;

let latest = null;    // The last status.
let heardAt = null;   // When it came, by this machine's clock.
let points = [];      // One for each second, oldest first.
let allTasks = false;

function header(status) {
  const tones = { running: "good", failed: "problem", stopped: "plain" };
  return [
    html("h1", {}, status.app_id),
    tag(tones[status.phase] ?? "notice", status.phase),
    status.rehearsal && tag("plain", "capture or dry run"),
    dim("instance ", code(status.instance), ` · up ${span(status.now_ms - status.started_ms)}`,
      ` · Weir ${status.version} · ${utc(status.now_ms)}`),
  ];
}

function findings(status) {
  const card = ({ severity, summary, detail, advice }) =>
    html(`div.finding.${severity}`, {}, html("strong", {}, summary),
      detail && html("pre", {}, detail), advice && dim(advice));
  if (status.findings.length > 0) return status.findings.map(card);
  const { lag, staleness_ms } = status.current;
  const tone = toneOfAge(status, staleness_ms);
  return card({
    severity: tone ? "notice" : "good",
    summary: tone ? `${span(staleness_ms)} behind` : lag > 0 ? "Working" : "Caught up",
    advice: `${plural(status.tasks.length, "task")} here, and ${plural(status.instances.length, "instance")} in all.`,
  });
}

function sparkline(values) {
  const peak = Math.max(...values) || 1;
  const seconds = Math.max(values.length - 1, 30);
  const xs = values.map((_, index) => 100 - (100 * (values.length - 1 - index)) / seconds);
  const line = values.map((value, index) => `${xs[index].toFixed(2)},${(30 - (30 * value) / peak).toFixed(1)}`);
  return svg("svg", { viewBox: "0 0 100 30", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("polygon", { class: "area", points: `${xs[0]},30 ${line.join(" ")} 100,30` }),
    svg("polyline", { class: "curve", points: line.join(" ") }));
}

function tiles(status) {
  const tile = (name, tone, figure, picture, footnote) =>
    html(`div.tile.${tone}`, {}, dim(name), html("b", {}, toned(tone, figure)), picture, dim(footnote));
  const chart = (name, field, format, tone = "") => {
    const values = points.map((point) => point[field]);
    return tile(name, tone, format(status.current[field]), sparkline(values),
      `peak ${format(Math.max(...values))} in ${values.length < 60 ? `${values.length}s` : `${Math.round(values.length / 60)}m`}`);
  };
  const used = status.resources;
  const share = used.memory_bytes / used.memory_budget_bytes;
  return [
    chart("Records read", "read_per_second", rate),
    chart("Records written", "written_per_second", rate),
    chart("Lag, in offsets", "lag", count),
    chart("Staleness", "staleness_ms", span, toneOfAge(status, status.current.staleness_ms)),
    chart("Commit time", "commit_ms", (ms) => `${exact(ms)}ms`),
    tile("Memory", share > 1 ? "notice" : "", size(used.memory_bytes), bar(share),
      `budget ${size(used.memory_budget_bytes)}`),
  ];
}

const panel = (title, aside, ...body) =>
  html("section.panel", {}, html("h2", {}, title, aside), body);

/** Why the cut is where it is. The holder can say more for itself if it runs here. */
function holder(status, cut) {
  if (!cut.held_by) {
    if (!toneOfAge(status, cut.staleness_ms)) return "Nothing: every task has applied the latest commit";
    return "The connector: Weir has applied all that it was sent";
  }
  const task = status.tasks.find((each) => nameOf(each) === cut.held_by);
  const owner = status.instances.find(({ tasks }) =>
    Object.entries(tasks).some(([stage, all]) => all.some((at) => `${stage}[${at}]` === cut.held_by)));
  return [
    html("b", {}, toned(toneOfAge(status, cut.staleness_ms), cut.held_by)),
    !task && owner && [" on ", code(owner.id)], `: ${cut.held_because}`,
    task?.notes.map((note) => html("div.dim", {}, note)),
  ];
}

function cuts(status) {
  const timelines = status.stages.flatMap((stage) => stage.steps).filter((step) => step.starts_timeline);
  const known = status.cuts.map((cut) => panel("The cut",
    [html("small", {}, `of ${cut.timeline}`), tag(cut.state === "consistent" ? "plain" : "notice", cut.state)],
    facts([
      ["Commit", [code(String(cut.commit)), cut.position && [" at ", code(cut.position)]]],
      ["Database time", utc(cut.source_time_ms)],
      ["Staleness", toned(toneOfAge(status, cut.staleness_ms), span(cut.staleness_ms))],
      ["Held back by", holder(status, cut)],
    ])));
  return [known, known.length < timelines.length &&
    panel("The cut", tag("plain", "not known yet"), dim("It is known once every task has applied a commit."))];
}

const table = (headings, rows) => html("table", {},
  html("tr", {}, headings.map((heading) => html("th", {}, heading))), rows);
const cells = (...values) => html("tr", {}, values.map((value) => html("td", {}, value)));

function taskRows(status, task, state) {
  const note = (...text) => html("tr", {}, html("td.note", { colspan: 4 }, text));
  const gauges = task.gauges.filter(({ value, name }) => value && !name.endsWith("_time_seconds"));
  const done = task.restore_size - task.lag;
  return [
    cells(code(nameOf(task)),
      tag(state.tone, state.word === "stalled" ? `stalled ${span(task.stalled_ms)}` : state.word),
      task.restoring ? dim("–") : exact(task.lag),
      toned(toneOfAge(status, task.staleness_ms), span(task.staleness_ms))),
    task.restore_size > 0 && note(`${count(done)} of ${count(task.restore_size)} offsets restored`,
      task.restore_left_ms !== null && `, about ${span(task.restore_left_ms)} to go`, bar(done / task.restore_size)),
    task.notes.map((text) => note(text)),
    gauges.length > 0 && note(gauges.map(({ name, value }) => `${name} ${count(value)}`).join(" · ")),
  ];
}

function tasks(status) {
  const wanted = byId("filter").value.trim().toLowerCase();
  // Only a wait that stands out moves a row, so that the table holds still.
  const wait = ({ staleness_ms }) => (staleness_ms > kNoticeMs ? Math.floor(staleness_ms / 1000) : 0);
  const found = status.tasks.map((task) => ({ task, state: stateOf(status, task) }))
    .filter(({ task, state }) => [nameOf(task), state.word, ...task.notes].join(" ").toLowerCase().includes(wanted))
    .sort((a, b) => a.state.rank - b.state.rank || wait(b.task) - wait(a.task));
  if (found.length === 0) return dim(wanted ? "No task here matches." : "This instance has no tasks.");

  const shown = found.slice(0, allTasks ? kMostTasks : kFewTasks);
  return [
    table(["Task", "State", "Lag", "Staleness"], shown.map(({ task, state }) => taskRows(status, task, state))),
    found.length > kFewTasks && html("button", { id: "more" }, allTasks ? "Show fewer" : "Show more"),
    shown.length < found.length && dim(` ${shown.length} of ${exact(found.length)} are shown`),
  ];
}

function instances(status) {
  const one = ({ id, address, same_topology, tasks }) => html("div.instance", {},
    html("div", {}, html("b", {}, code(id)), address && dim(address),
      id === status.instance && tag("plain", "this one"), !same_topology && tag("notice", "another topology")),
    Object.keys(tasks).length === 0 ? dim("no tasks")
      : html("div", {}, Object.entries(tasks).map(([stage, all]) => html("span.share", {}, dim(stage), ` ${ranges(all)}`))));
  if (status.instances.length === 0) return panel("Instances", "", dim("There is no plan yet."));
  return panel("Instances", html("small", {}, `and their tasks, in generation ${status.generation}`),
    status.instances.map(one));
}

function standbys(status) {
  const coldFirst = [...status.standbys].sort((a, b) => a.warm - b.warm);
  const warm = status.standbys.filter((standby) => standby.warm).length;
  return coldFirst.length > 0 && panel("Standbys", html("small", {}, `${warm} of ${coldFirst.length} are warm`),
    table(["Copy of", "State", "Lag", "Staleness"], coldFirst.slice(0, kFewTasks).map((standby) => cells(
      [code(nameOf(standby)), standby.heir && dim(" is moving here")],
      standby.warm ? tag("good", "warm") : tag("notice", "warming"),
      exact(standby.lag), standby.staleness_ms === null ? dim("–") : span(standby.staleness_ms)))));
}

function totals({ totals, resources }) {
  return panel("Totals", html("small", {}, "since this instance started"), facts([
    ["Records", `${exact(totals.read)} read, ${exact(totals.written)} written`],
    ["Bad records", toned(totals.bad_records > 0 && "notice", exact(totals.bad_records))],
    ["Drops", Object.entries(totals.drops).map(([reason, number]) => `${reason}: ${exact(number)}`).join(", ") || "0"],
    ["Commits", `${exact(totals.commits)}, and ${plural(totals.aborts, "abort")}`],
    ["Disk", `${size(resources.disk_bytes)}, with ${size(resources.disk_free_bytes)} free`],
  ]));
}

/** The tab alone should tell how things stand. */
function label(word, tone) {
  const colours = { good: "#2ea566", notice: "#d99a1e", problem: "#d93030" };
  document.title = [word, latest?.app_id, "Weir"].filter(Boolean).join(" · ");
  const dot = svg("svg", { viewBox: "0 0 2 2" }, svg("circle", { cx: 1, cy: 1, r: 1, fill: colours[tone] }));
  const icon = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(dot))}`;
  if (byId("icon").href !== icon) byId("icon").href = icon;
}

function render() {
  if (!latest) return;
  byId("main").hidden = false;
  show("header", header(latest));
  show("findings", findings(latest));
  show("tiles", tiles(latest));
  show("cuts", cuts(latest));
  show("tasks", tasks(latest));
  show("others", instances(latest), standbys(latest), totals(latest));
  drawTopology(latest);
}

function showSilence(reason) {
  document.body.classList.toggle("silent", Boolean(reason));
  byId("silence").hidden = !reason;
  if (!reason) return;
  label("No answer", "problem");
  show("silence",
    html("b", {}, heardAt ? `No answer for ${span(Date.now() - heardAt)}` : "No answer"), ` (${reason}). `,
    latest && `This is how things stood at ${utc(latest.now_ms)}. `, "Still trying.");
}

async function ask(path) {
  const answer = await fetch(path, { signal: AbortSignal.timeout(kPatienceMs) });
  if (!answer.ok) throw new Error(`HTTP ${answer.status}`);
  return answer.json();
}

async function refresh() {
  const status = await ask("v1/status");
  // The instance has what was missed while this tab slept, and knows when it started afresh.
  const followsOn = status.started_ms === latest?.started_ms && status.now_ms - latest.now_ms < 3 * kPollMs;
  points = [...(followsOn ? points : await ask("v1/history")), status.current].slice(-kHistorySeconds);
  latest = status;
  heardAt = Date.now();
}

async function poll() {
  const began = Date.now();
  const reasons = { TimeoutError: "timed out", TypeError: "no connection" };
  const reason = await refresh().then(() => "", (error) => reasons[error.name] ?? error.message);
  setTimeout(poll, Math.max(0, kPollMs - (Date.now() - began)));
  showSilence(reason);
  if (reason) return;
  const [worst] = latest.findings;
  label(worst?.summary, worst?.severity ?? "good");
  render();
}

document.addEventListener("click", ({ target }) => {
  const stage = target.closest("[data-filter]");
  if (stage) {
    const wanted = `${stage.dataset.filter}[`;
    byId("filter").value = byId("filter").value === wanted ? "" : wanted;
    byId("filter").scrollIntoView({ block: "nearest" });
  }
  if (target.id === "more") allTasks = !allTasks;
  if (stage || target.id === "more") render();
});
byId("filter").addEventListener("input", render);
window.addEventListener("resize", render);
poll();
