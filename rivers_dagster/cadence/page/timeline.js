// The axis and the rows. Times are seconds on the face of the axis' clock, so they are formatted as if in UTC.
const DAY = 86400, HEIGHT = 24, WIDTH = 10000;
const STEPS = [60, 300, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY, 2 * DAY, 7 * DAY, 28 * DAY, 91 * DAY];
const MARKS = [["slots", 1, 22], ["missed", 1, 22], ["runs", 6, 7], ["fixed", 18, 2]];
const clock = (time) => new Date(time * 1000).toISOString().slice(11, 16);
const day = (time) => new Date(time * 1000).toUTCString().slice(0, 11).replace(",", "");
const inSight = new Set();
let scales = [];

// What one column shows. `zoom` is a pair of fractions of the view.
function scaleOf(column, view, zoom, pixels) {
  const [start, end] = view === "folded" ? [0, DAY] : view === "whole" ? column.span : [+view, +view + DAY];
  const [from, to] = zoom.map((fraction) => start + fraction * (end - start));
  const place = (time) => ((time - from) / (to - from)) * WIDTH;
  const step = STEPS.find((each) => (to - from) / each <= Math.max(pixels / 64, 2)) ?? STEPS.at(-1);
  const grid = [];
  for (let time = Math.ceil(from / step) * step; time < to; time += step) grid.push(time);
  return { from, to, place, grid, folded: view === "folded", paths: new Map() };
}

function* spans(series, folded) {
  const packed = data.series[series];
  let time = 0;
  for (let index = 0; index < packed.length; index += 3) {
    for (let repeat = 0; repeat < packed[index + 2]; repeat++) {
      time += packed[index];
      const start = folded ? time % DAY : time, end = start + packed[index + 1];
      yield [start, end];
      if (folded && end > DAY) yield [0, end - DAY];
    }
  }
}

function boxes(scale, series, top, height) {
  const key = `${series} ${top}`;
  if (!scale.paths.has(key)) {
    const found = new Set();
    for (const [start, end] of spans(series, scale.folded)) {
      if (end < scale.from || start > scale.to) continue;
      const left = Math.round(scale.place(start)), width = Math.max(Math.round(scale.place(end)) - left, 1);
      found.add(`M${left} ${top}h${width}v${height}h${-width}z`);
    }
    scale.paths.set(key, [...found]);
  }
  return scale.paths.get(key);
}

function plot(track, scale) {
  const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true });
  svg.append(shape("path", { class: "grid", d: scale.grid.map((time) => `M${scale.place(time)} 0v${HEIGHT}`).join("") }));
  for (const [name, top, height] of MARKS.filter(([name]) => name in track)) {
    const found = boxes(scale, track[name], top, height);
    if (found.length > 100) svg.classList.add("dense");
    svg.append(shape("path", { class: name, d: found.join("") }));
  }
  return svg;
}

// Marks are drawn only for the rows in sight, so a change of view costs the same at any size.
function drawMarks(row) {
  if (row.scales === scales) return;
  row.scales = scales;
  row.node.querySelectorAll(".plot").forEach((node, index) => node.replaceChildren(plot(row.tracks[index], scales[index])));
}

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) inSight[isIntersecting ? "add" : "delete"](rows.get(target.dataset.asset));
    inSight.forEach(drawMarks);
  },
  { root: byId("scroller"), rootMargin: "300px" },
);

function trackNode(row, track, column) {
  const caption = element("p", {}, element("i", {}, `${column.name}: `), ...timesAndReason(track));
  const node = element("div", { className: "track" }, element("div", { className: "plot" }), caption);
  return withSeverity(node, row.findings.filter((each) => each.columns.includes(column.name)));
}

function rowNode(row) {
  const name = element("button", { tabIndex: -1 }, ...breakable(row.name));
  const intended = row.intended ? [element("small", {}, `Intended ${text(row.intended)}`)] : [];
  const tracks = row.tracks.map((track, index) => trackNode(row, track, data.columns[index]));
  const node = element("div", { className: "row lane", role: "listitem" }, element("div", { className: "name" }, name, ...intended), ...tracks);
  node.dataset.asset = row.name;
  observer.observe(node);
  return withSeverity(node, row.findings);
}

function drawAxis(view, zoom) {
  const nodes = data.columns.map((column) =>
    element("div", { className: "scale" }, element("b", {}, column.name), " ", element("small", {}, column.period)),
  );
  byId("axis").replaceChildren(element("span", {}, `Axis in ${data.zone}`), ...nodes);
  scales = data.columns.map((column, index) => scaleOf(column, view, zoom, nodes[index].clientWidth));
  scales.forEach((scale, index) => {
    for (const time of scale.grid) {
      const label = element("span", {}, !scale.folded && time % DAY === 0 ? day(time) : clock(time));
      label.style.left = `${(scale.place(time) / WIDTH) * 100}%`;
      nodes[index].append(label);
    }
  });
  inSight.forEach(drawMarks);
}

// Calls `zoomed` with the two ends of a drag across a plot, as fractions of it.
function followDrag(down, zoomed) {
  const box = down.target.closest(".plot")?.getBoundingClientRect();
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
    if (up.type === "pointerup" && right - left >= 6) zoomed([left, right].map((x) => (x - box.left) / box.width));
  };
}
