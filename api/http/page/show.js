// Elements, and numbers for people. A string only ever becomes a text node or an attribute's value.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** `selector` is a tag and its classes, as in "div.row". */
function html(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag), { class: classes.join(" "), ...attributes }, children);
}

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Touches only what differs, so that a selection, a tooltip or an animation survives a refresh. */
function patch(parent, wanted) {
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) return parent.append(node);
    if (old.isEqualNode(node)) return;
    if (old.nodeName !== node.nodeName || !node.attributes) return old.replaceWith(node);
    for (const { name } of [...old.attributes]) if (!node.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of node.attributes) old.setAttribute(name, value);
    patch(old, [...node.childNodes]);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

const byId = (id) => document.getElementById(id);
const show = (id, ...children) => patch(byId(id), [...html("div", {}, children).childNodes]);

const tag = (tone, text) => html(`span.tag.${tone}`, {}, text);
const dim = (...text) => html("span.dim", {}, text);
const code = (text) => html("code", {}, text);
const toned = (tone, text) => html(tone ? `span.toned.${tone}` : "span", {}, text);
const facts = (pairs) =>
  html("dl", {}, pairs.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
const bar = (share) =>
  html("div.bar", {}, html("i", { style: `width: ${Math.min(100, 100 * share).toFixed(1)}%` }));

const kCompact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const count = (number) => kCompact.format(number);
const exact = (number) => number.toLocaleString("en");
const rate = (perSecond) => `${count(perSecond)}/s`;
const plural = (number, noun) => `${exact(number)} ${noun}${number === 1 ? "" : "s"}`;
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const utc = (ms) => `${new Date(ms).toISOString().slice(0, 19).replace("T", " ")} UTC`;

function span(ms) {
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${Math.floor(hours / 24)}d${hours % 24}h`;
  if (hours > 0) return `${hours}h${minutes % 60}m`;
  if (minutes > 0) return `${minutes}m${seconds % 60}s`;
  return seconds >= 10 || ms === 0 ? `${seconds}s` : `${(ms / 1000).toFixed(1)}s`;
}

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const scaled = bytes / 1024 ** power;
  return `${scaled.toFixed(scaled < 10 && power > 0 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** Sorted numbers, as in "0–3, 7". */
function ranges(numbers) {
  const runs = [];
  for (const number of numbers) {
    if (runs.at(-1)?.[1] === number - 1) runs.at(-1)[1] = number;
    else runs.push([number, number]);
  }
  const listed = runs.slice(0, 8).map(([first, last]) => (first === last ? first : `${first}–${last}`));
  return listed.join(", ") + (runs.length > listed.length ? ` … ${exact(numbers.length)} in all` : "");
}

// The limit of the alerts, and a lower one past which a wait is more than the usual jitter.
const kTooLongMs = 60_000;
const kNoticeMs = 5_000;
const toneOfWait = (ms) => (ms > kTooLongMs ? "problem" : ms > kNoticeMs ? "notice" : "");
/** A recording is old by nature. */
const toneOfAge = (status, ms) => (status.rehearsal ? "" : toneOfWait(ms));
const nameOf = (task) => `${task.stage}[${task.partition}]`;
const kRanks = { problem: 0, notice: 1, plain: 2, good: 3 };

function stateOf(status, task) {
  const state = (tone, word) => ({ tone, word, rank: kRanks[tone] });
  if (status.phase === "failed") return state("plain", "stopped");
  if (task.gauges.some((gauge) => gauge.name === "incomplete_transactions" && gauge.value > 0)) {
    return state("problem", "incomplete");
  }
  if (task.stalled_ms > kNoticeMs) return state(toneOfWait(task.stalled_ms), "stalled");
  if (task.restoring) return state("notice", "restoring");
  const age = toneOfAge(status, task.staleness_ms);
  return age ? state(age, "behind") : state("good", "running");
}
