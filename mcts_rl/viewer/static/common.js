// What every page uses. Text goes into the page only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const whole = (number) => Math.round(number).toLocaleString("en");
const percent = (share) => (share === null ? "-" : `${(100 * share).toFixed(1)}%`);

function signed(number) {
  if (number === null) return "-";
  const size = Math.abs(number);
  return (number < 0 ? "-" : "+") + (size >= 1000 ? whole(size) : size.toFixed(size >= 10 ? 1 : 3));
}

const cells = (tag, texts) => texts.map((text) => html(tag, {}, text));
const table = (header, rows) =>
  html("table", {}, html("thead", {}, html("tr", {}, ...cells("th", header))), html("tbody", {}, ...rows));

function candidateTable(candidates) {
  const rows = candidates.map((own) =>
    html("tr", {}, ...cells("td", [own.name, whole(own.visits), signed(own.value), percent(own.prior)])));
  return table(["Move", "Visits", "Value", "Prior"], rows);
}

// Gymnasium's text marks things with a terminal's colour codes.
function colouredText(text) {
  const colours = ["#555", "#d33", "#2a2", "#c90", "#36d", "#b3b", "#2aa", "#999"];
  const parts = text.split(/\x1b\[([\d;]*)m/);
  const block = html("pre", {}, parts[0]);
  for (let index = 1; index < parts.length; index += 2) {
    const span = html("span", {}, parts[index + 1]);
    for (const code of parts[index].split(";").map(Number)) {
      if (code >= 30 && code < 38) span.style.color = colours[code - 30];
      if (code >= 40 && code < 48) span.style.background = colours[code - 40];
    }
    block.append(span);
  }
  return block;
}

// `options` are those of `drawBoard`.
function drawScene(scene, layout, options = {}) {
  if (scene.image) return html("img", { src: scene.image, alt: "The state, as the environment draws it" });
  return "text" in scene ? colouredText(scene.text) : drawBoard(scene, layout, options);
}

// Each line has `points`, which are pairs of a step and a value or null, a `colour` and a `dash`.
function drawChart(lines, steps, current, onPick, range = []) {
  const [width, height, left, top, bottom] = [460, 160, 56, 10, 22];
  const values = [...range, ...lines.flatMap((line) => line.points.map(([, y]) => y))].filter((y) => y !== null);
  const low = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
  const high = values.reduce((a, b) => Math.max(a, b), low);
  const x = (step) => left + ((width - left - 8) * step) / Math.max(steps - 1, 1);
  const y = (value) => top + (height - top - bottom) * (high > low ? (high - value) / (high - low) : 0.5);
  const chart = svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Values by step" });
  for (const value of new Set([low, (low + high) / 2, high])) {
    chart.append(svg("line", { x1: left, x2: width - 8, y1: y(value), y2: y(value), stroke: "var(--rule)" }));
    chart.append(svg("text", { x: left - 5, y: y(value) + 4, "text-anchor": "end" }, signed(value)));
  }
  chart.append(svg("text", { x: left, y: height - 4 }, "1"));
  chart.append(svg("text", { x: width - 8, y: height - 4, "text-anchor": "end" }, whole(steps)));
  for (const line of lines) {
    const points = line.points.filter(([, value]) => value !== null).map(([step, value]) => `${x(step)},${y(value)}`);
    chart.append(svg("polyline", { points: points.join(" "), fill: "none", stroke: line.colour, "stroke-width": 2, "stroke-dasharray": line.dash }));
  }
  if (current !== null && current < steps) {
    chart.append(svg("line", { x1: x(current), x2: x(current), y1: top, y2: height - bottom, stroke: "var(--ink)" }));
  }
  chart.addEventListener("click", (event) => {
    const box = chart.getBoundingClientRect();
    const share = (((event.clientX - box.left) * width) / box.width - left) / (width - left - 8);
    onPick(Math.min(steps - 1, Math.max(0, Math.round(share * (steps - 1)))));
  });
  return chart;
}
