// The view lives in the URL's fragment, so that it survives a reload and Back.
const DEFAULTS = { asset: "", filter: "", flagged: "", upstream: "", view: "folded", zoom: "0,1" };
const isNarrow = matchMedia("screen and (max-width: 800px)");
let state = {}, shown = [], chosen, tabStop;

function readUrl() {
  const found = { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  const [from, to] = found.zoom.split(",").map(Number);
  if (!(0 <= from && from < to && to <= 1)) found.zoom = DEFAULTS.zoom;
  if (![...byId("view").options].some((option) => option.value === found.view)) found.view = DEFAULTS.view;
  return found;
}

// Typing and the arrow keys replace the current entry, so that Back does not retrace each key.
function go(changes, { replace = false } = {}) {
  const next = { ...state, ...changes };
  const hash = new URLSearchParams(Object.entries(next).filter(([name, value]) => value !== DEFAULTS[name]));
  if (Object.keys(changes).some((name) => state[name] !== next[name])) {
    history[replace ? "replaceState" : "pushState"](null, "", `#${hash}`);
  }
  render(next);
}

const findingsShown = () => shown.flatMap((row) => row.findings);

function render(next) {
  const before = state, changed = (...names) => names.some((name) => before[name] !== next[name]);
  state = next;
  chosen?.node.classList.remove("chosen");
  chosen = rows.get(state.asset);
  chosen?.node.classList.add("chosen");
  byId("filter").value = state.filter;
  byId("flagged").checked = Boolean(state.flagged);
  Object.assign(byId("upstream"), { checked: Boolean(state.upstream), disabled: !chosen });
  byId("view").value = state.view;
  byId("unzoom").hidden = state.zoom === DEFAULTS.zoom;
  if (changed("filter", "flagged", "upstream") || (state.upstream && changed("asset"))) applyFilters();
  if (changed("view", "zoom")) redrawAxis();
  if (changed("asset", "filter", "flagged", "upstream")) {
    drawDetail(chosen);
    drawFindings(chosen ? chosen.findings : findingsShown());
    document.querySelector("aside").scrollTop = 0;
    if (tabStop) tabStop.tabIndex = -1;
    tabStop = (shown.includes(chosen) ? chosen : shown[0])?.node.querySelector("button");
    if (tabStop) tabStop.tabIndex = 0;
  }
}

const redrawAxis = () => drawAxis(state.view, state.zoom.split(",").map(Number));

function applyFilters() {
  const words = state.filter.toLowerCase().split(/\s+/);
  shown = (state.upstream && chosen ? upstreamOf(chosen) : data.rows).filter(
    (row) => (!state.flagged || row.findings.length) && words.every((word) => row.words.includes(word)),
  );
  const kept = new Set(shown);
  for (const row of data.rows) row.node.hidden = !kept.has(row);
  byId("count").textContent = `${counted(shown.length)} of ${counted(data.rows.length)} assets`;
}

function reveal() {
  const scroll = () => {
    if (chosen) byId("scroller").scrollTop = chosen.node.offsetTop - byId("scroller").clientHeight / 3;
  };
  scroll();
  // With many rows, the heights of those out of sight are estimates until they have been drawn.
  requestAnimationFrame(() => requestAnimationFrame(scroll));
}

function goToAsset(name) {
  go({ asset: name, ...(shown.includes(rows.get(name)) ? {} : { filter: "", flagged: "" }) });
  reveal();
  byId("detail").focus();
}

function goToFindings() {
  go({ asset: "", upstream: "" });
  byId("findings").focus();
}

function moveBetweenRows(event) {
  const index = shown.indexOf(rows.get(event.target.closest(".lane")?.dataset.asset) ?? chosen);
  const moves = { ArrowDown: index + 1, ArrowUp: index - 1, PageDown: index + 10, PageUp: index - 10, Home: 0, End: Infinity };
  const row = shown[Math.min(Math.max(moves[event.key], 0), shown.length - 1)];
  if (!row) return;
  event.preventDefault();
  if (!state.upstream) go({ asset: row.name }, { replace: Boolean(chosen) });
  row.node.querySelector("button").focus();
}

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("#filter, select")) {
    if (event.key === "ArrowDown" && event.target.id === "filter") moveBetweenRows(event);
  } else if (event.key.toLowerCase() === "f" || event.key === "Escape") {
    goToFindings();
  } else if (event.key === "/") {
    event.preventDefault();
    byId("filter").focus();
  } else if (!event.target.closest("aside")) {
    moveBetweenRows(event);
  }
};

let dragged = false;
byId("lanes").onpointerdown = (down) => {
  dragged = false;
  followDrag(down, (ends) => {
    const [from, to] = state.zoom.split(",").map(Number);
    const [left, right] = ends.map((fraction) => from + fraction * (to - from));
    dragged = true;
    if (right - left > 1e-5) go({ zoom: `${left.toFixed(6)},${right.toFixed(6)}` });
  });
};
byId("lanes").onclick = ({ target, detail }) => {
  const lane = target.closest(".lane");
  if (!lane || (dragged && detail)) return;
  go({ asset: lane.dataset.asset });
  (isNarrow.matches ? byId("detail") : lane.querySelector("button")).focus();
};
document.querySelector("aside").onclick = ({ target }) => {
  if (target.id === "back") goToFindings();
  else if (target.dataset.goTo) goToAsset(target.dataset.goTo);
};
byId("summary").onclick = goToFindings;
byId("filter").oninput = ({ target }) => go({ filter: target.value, asset: "", upstream: "" }, { replace: Boolean(state.filter) });
byId("flagged").onchange = ({ target }) => go({ flagged: target.checked ? "1" : "", asset: "", upstream: "" });
byId("upstream").onchange = ({ target }) => go({ upstream: target.checked ? "1" : "" });
byId("view").onchange = ({ target }) => go({ view: target.value, zoom: DEFAULTS.zoom });
byId("unzoom").onclick = () => go({ zoom: DEFAULTS.zoom });
window.onresize = redrawAxis;
window.onpopstate = () => {
  render(readUrl());
  reveal();
};
window.onbeforeprint = () => {
  shown.forEach(drawMarks);
  drawFindings(findingsShown(), Infinity);
};
window.onafterprint = () => drawFindings(chosen ? chosen.findings : findingsShown());

const days = new Set();
for (const { span } of data.columns) {
  for (let time = span[0] - (span[0] % DAY); time < Math.max(span[1] - 3600, span[0] + 1); time += DAY) days.add(time);
}
byId("view").append(new Option("By time of day", "folded"), new Option("Whole period", "whole"));
byId("view").append(...[...days].sort((one, other) => one - other).map((time) => new Option(day(time), time)));
for (const row of data.rows) byId("lanes").append((row.node = rowNode(row)));
document.body.classList.toggle("one-column", data.columns.length === 1);
document.body.classList.toggle("many", data.rows.length > 500);
byId("missed").hidden = !data.replay.length;
if (data.replay.length) byId("findings").after(noteSection(["Replay of the real history", data.replay]));
document.querySelector("aside").append(...data.notes.map(noteSection));
render(readUrl());
reveal();
