"use strict";
// Times are seconds on the face of the project's clock, so they are formatted as if in UTC.
// Names and messages come from user code: they reach the page only as text nodes.
const DAY = 86400, LANE = 30, WIDTH = 10000, FINDINGS_PER_PAGE = 50;
const STEPS = [60, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY, 2 * DAY, 7 * DAY, 28 * DAY, 91 * DAY];
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const lanes = new Map(data.lanes.map((lane) => [lane.name, lane]));
const state = { shown: data.lanes, chosen: null, folded: true, from: 0, to: DAY, findings: FINDINGS_PER_PAGE };
const paths = new Map();

for (const lane of data.lanes) lane.findings = [];
for (const finding of data.findings) lanes.get(finding.asset).findings.push(finding);
for (const lane of data.lanes) {
  const rules = lane.findings.map((finding) => finding.rule);
  lane.words = [lane.name, data.texts[lane.group], ...rules].join(" ").toLowerCase();
}

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function tone(node, findings) {
  const worst = ["error", "warning", "info"].find((level) => findings.some((each) => each.severity === level));
  if (worst) node.dataset.severity = worst;
  return node;
}

const clock = (time) => new Date(time * 1000).toISOString().slice(11, 16);
const day = (time) => new Date(time * 1000).toUTCString().slice(0, 11).replace(",", "");
const place = (time) => ((time - state.from) / (state.to - state.from)) * WIDTH;

function* spans(series) {
  const packed = data.series[series];
  let time = 0;
  for (let index = 0; index < packed.length; index += 3) {
    for (let repeat = 0; repeat < packed[index + 2]; repeat++) {
      time += packed[index];
      const start = state.folded ? time % DAY : time, end = start + packed[index + 1];
      yield [start, end];
      if (state.folded && end > DAY) yield [0, end - DAY];
    }
  }
}

function marks(series, top, height) {
  const key = `${series} ${top}`;
  if (!paths.has(key)) {
    const boxes = new Set();
    for (const [start, end] of spans(series)) {
      if (end < state.from || start > state.to) continue;
      const left = Math.round(place(start)), width = Math.max(Math.round(place(end)) - left, 1);
      boxes.add(`M${left} ${top}h${width}v${height}h${-width}z`);
    }
    paths.set(key, [...boxes]);
  }
  return paths.get(key);
}

function gridTimes() {
  const room = Math.max((byId("scroller").clientWidth * 0.74) / data.engines.length / 64, 2);
  const step = STEPS.find((each) => (state.to - state.from) / each <= room) ?? STEPS.at(-1);
  const found = [];
  for (let time = Math.ceil(state.from / step) * step; time < state.to; time += step) found.push(time);
  return found;
}

function drawTrack(lane, number, grid) {
  const track = lane.tracks[number];
  const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${LANE}`, preserveAspectRatio: "none", role: "img" });
  svg.setAttribute("aria-label", `${data.engines[number]}: ${data.texts[track.real]}`);
  svg.append(shape("path", { class: "grid", d: grid }));
  for (const [name, top, height] of [["slots", 2, 26], ["runs", 7, 8], ["fixed", 21, 3]]) {
    if (track[name] === undefined) continue;
    const boxes = marks(track[name], top, height);
    if (boxes.length > 100) svg.classList.add("dense");
    svg.append(shape("path", { class: name, d: boxes.join("") }));
  }
  const others = data.engines.filter((engine) => engine !== data.engines[number]);
  const own = lane.findings.filter(
    (each) => each.rule !== "engines-differ" && !others.some((other) => each.message.startsWith(`On ${other},`)),
  );
  const real = data.texts[track.real];
  const caption = element("span", {}, state.folded && real.length <= 15 && !real.includes("each") ? real : "");
  return tone(element("div", { className: "track", title: real }, caption, svg), own);
}

// Only the lanes in sight are in the document, so scrolling costs the same at any size.
function drawLanes() {
  const scroller = byId("scroller"), focused = document.activeElement.closest(".lane")?.dataset.asset;
  const first = Math.max(Math.floor(scroller.scrollTop / LANE) - 5, 0);
  const grid = gridTimes().map((time) => `M${place(time)} 0v${LANE}`).join("");
  const rows = state.shown.slice(first, first + scroller.clientHeight / LANE + 10).map((lane, index) => {
    const name = element("button", { title: lane.name }, lane.name);
    const tracks = lane.tracks.map((_, number) => drawTrack(lane, number, grid));
    const row = element("div", { className: "row lane" }, name, ...tracks);
    row.classList.toggle("chosen", lane === state.chosen);
    row.dataset.asset = lane.name;
    row.style.top = `${(first + index) * LANE}px`;
    return tone(row, lane.findings);
  });
  byId("lanes").replaceChildren(...rows);
  rows.find((row) => row.dataset.asset === focused)?.firstChild.focus({ preventScroll: true });
}

function drawAxis() {
  const scales = data.engines.map((engine) => {
    const labels = gridTimes().map((time) => {
      const label = element("span", {}, !state.folded && time % DAY === 0 ? day(time) : clock(time));
      label.style.left = `${(place(time) / WIDTH) * 100}%`;
      return label;
    });
    return element("div", { className: "scale" }, engine, ...labels);
  });
  byId("axis").replaceChildren(element("span", {}, data.zone), ...scales);
}

function link(name) {
  return element("button", { className: "link", onclick: () => choose(lanes.get(name), true) }, name);
}

function paragraph(line) {
  const [, words, code] = line.match(/^(Fix, checked by simulation:|(?= {2}))\s*(.*)$/s) ?? [null, line, ""];
  return element("p", {}, words, code && element("code", {}, code));
}

function card(finding) {
  const source = finding.file ? [element("small", {}, `${finding.file}:${finding.line}`)] : [];
  const parts = [link(finding.asset), element("b", {}, finding.rule), ...source];
  const lines = finding.message.split("\n").map(paragraph);
  return tone(element("article", { className: "finding" }, ...parts, ...lines), [finding]);
}

function drawFindings() {
  const findings = state.chosen ? state.chosen.findings : state.shown.flatMap((lane) => lane.findings);
  const title = findings.length ? `Findings (${findings.length.toLocaleString("en")})` : "No findings";
  const more = element("button", { className: "link", hidden: findings.length <= state.findings }, "Show more");
  more.onclick = () => {
    state.findings += FINDINGS_PER_PAGE;
    drawFindings();
  };
  byId("findings").replaceChildren(element("h2", {}, title), ...findings.slice(0, state.findings).map(card), more);
}

function drawDetail() {
  const lane = state.chosen;
  byId("detail").hidden = !lane;
  if (!lane) return;
  const text = (number) => (data.texts[number] ? [data.texts[number]] : []);
  const facts = [
    ["Condition", text(lane.condition).map((each) => element("code", {}, each))],
    ["Parents", lane.parents.map(link)],
    ["Intended", text(lane.tracks[0].intended)],
    ...lane.tracks.map((track, number) => [data.engines[number], text(track.real)]),
    ["After the fix", lane.tracks.flatMap((track) => text(track.after))],
  ].filter(([, values]) => values.length);
  const list = facts.flatMap(([term, values]) => [element("dt", {}, term), element("dd", {}, ...values)]);
  const back = element("button", { className: "link", onclick: () => choose(null) }, "All findings");
  byId("detail").replaceChildren(element("h2", {}, lane.name), element("dl", {}, ...list), back);
}

function choose(lane, reveal = false) {
  state.chosen = lane;
  if (reveal && !state.shown.includes(lane)) {
    byId("filter").value = "";
    byId("flagged").checked = false;
    filter();
  }
  if (reveal) byId("scroller").scrollTop = state.shown.indexOf(lane) * LANE - byId("scroller").clientHeight / 3;
  document.querySelector("aside").scrollTop = 0;
  drawDetail();
  drawFindings();
  drawLanes();
}

function filter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/), flagged = byId("flagged").checked;
  state.shown = data.lanes.filter(
    (lane) => (!flagged || lane.findings.length) && words.every((word) => lane.words.includes(word)),
  );
  const [shown, total] = [state.shown, data.lanes].map((each) => each.length.toLocaleString("en"));
  byId("count").textContent = `${shown} of ${total} assets`;
  byId("lanes").style.height = `${state.shown.length * LANE}px`;
  drawFindings();
  drawLanes();
}

function zoom(from, to, zoomed) {
  Object.assign(state, { from, to });
  byId("unzoom").hidden = !zoomed;
  paths.clear();
  drawAxis();
  drawLanes();
}

function showView() {
  const view = byId("view").value;
  state.folded = view === "folded";
  const [from, to] = { folded: [0, DAY], whole: [data.start, data.end] }[view] ?? [+view, +view + DAY];
  zoom(from, to, false);
}

// A drag across a track zooms in. Anything shorter is a click on its lane.
function press(down) {
  const lane = lanes.get(down.target.closest(".lane")?.dataset.asset);
  const box = down.target.closest("svg")?.getBoundingClientRect();
  if (!box || down.button) return;
  const { top, height } = byId("scroller").getBoundingClientRect();
  const band = document.body.appendChild(element("div", { id: "band" }));
  const edges = (event) =>
    [down.clientX, Math.min(Math.max(event.clientX, box.left), box.right)].sort((one, other) => one - other);
  document.onpointermove = (move) => {
    const [left, right] = edges(move);
    band.style.cssText = `top:${top}px;height:${height}px;left:${left}px;width:${right - left}px`;
  };
  document.onpointerup = document.onpointercancel = (up) => {
    document.onpointermove = document.onpointerup = document.onpointercancel = null;
    band.remove();
    const [left, right] = edges(up);
    const [from, to] = [left, right].map((x) => state.from + ((x - box.left) / box.width) * (state.to - state.from));
    if (up.type === "pointercancel") return;
    if (right - left < 6) choose(lane);
    else zoom(from, Math.max(to, from + 300), true);
  };
}

byId("view").append(new Option("By time of day", "folded"), new Option("Whole period", "whole"));
for (let time = data.start - (data.start % DAY); time < data.end - 3600; time += DAY) {
  byId("view").append(new Option(day(time), time));
}
byId("filter").oninput = byId("flagged").onchange = () => {
  state.chosen = null;
  drawDetail();
  filter();
};
byId("view").onchange = byId("unzoom").onclick = showView;
byId("scroller").onscroll = drawLanes;
byId("lanes").onpointerdown = press;
byId("lanes").onclick = (click) => {
  if (click.target.matches("button")) choose(lanes.get(click.target.parentElement.dataset.asset));
};
window.onresize = () => zoom(state.from, state.to, !byId("unzoom").hidden);
filter();
showView();
