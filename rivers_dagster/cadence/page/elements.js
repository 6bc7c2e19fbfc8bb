// The audit's data, and helpers that build elements.
// Names and messages come from user code: they reach the page only as text nodes.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const rows = new Map(data.rows.map((row) => [row.name, row]));
const text = (number) => data.texts[number] ?? "";
const counted = (number) => number.toLocaleString("en");

for (const row of data.rows) row.findings = [];
for (const finding of data.findings) rows.get(finding.asset).findings.push(finding);
for (const row of data.rows) {
  row.words = [row.name, text(row.group), ...row.findings.map((each) => each.rule)].join(" ").toLowerCase();
}

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) node.append(child);
  return node;
}

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// Messages mark code with backticks.
function prose(sentence) {
  return sentence.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

// When an asset runs, and then why that is not its slot.
function timesAndReason(track) {
  const reason = text(track.reason) ? [" ", element("span", {}, ...prose(text(track.reason)))] : [];
  return [element("b", {}, text(track.times)), ...reason];
}

// A long name wraps after its slashes, and is never cut.
function breakable(name) {
  return name.split(/(?<=\/)/).flatMap((part, index) => (index ? [element("wbr"), part] : [part]));
}

function withSeverity(node, findings) {
  const worst = ["error", "warning", "info"].find((level) => findings.some((each) => each.severity === level));
  if (worst) node.dataset.severity = worst;
  return node;
}

// The asset and all those above it, parents first.
function upstreamOf(row) {
  const found = new Set([row.name]);
  for (const name of found) for (const parent of rows.get(name).parents) found.add(parent);
  return data.rows.filter((each) => found.has(each.name));
}
