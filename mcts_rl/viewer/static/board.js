// A board as SVG, one unit to a cell.

const STONES = { X: "#141418", O: "#f4f2ea" };
const [WOOD, GREEN, LINES] = ["#deb86e", "#2e7d52", "#604a28"];
const RISE = Math.sqrt(3) / 2;

function centreOf(layout, row, column) {
  return layout.drawing === "hexagons" ? [column + row / 2, row * RISE] : [column, row];
}

function hexagon([x, y]) {
  const corner = (turn) => [x + Math.sin((turn * Math.PI) / 3) / (2 * RISE), y - Math.cos((turn * Math.PI) / 3) / (2 * RISE)];
  return [0, 1, 2, 3, 4, 5].map(corner).join(" ");
}

function drawGround(layout) {
  const { rows, columns, drawing } = layout;
  const parts = [];
  const corners = [[-0.9, -0.9], [-0.9, columns - 0.1], [rows - 0.1, columns - 0.1], [rows - 0.1, -0.9]]
    .map(([row, column]) => centreOf(layout, row, column));
  if (drawing === "hexagons") {
    const middle = centreOf(layout, (rows - 1) / 2, (columns - 1) / 2);
    corners.forEach((corner, side) => parts.push(svg("polygon", {
      points: [corner, corners[(side + 1) % 4], middle].join(" "),
      fill: side % 2 ? STONES.O : STONES.X, stroke: "#888", "stroke-width": 0.03,
    })));
  } else {
    parts.push(svg("rect", { x: -0.55, y: -0.55, width: columns + 0.1, height: rows + 0.1, rx: 0.1, fill: drawing === "points" ? WOOD : GREEN }));
  }
  const stroke = { stroke: drawing === "cells" ? "#18482e" : LINES, "stroke-width": 0.03 };
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      if (drawing === "hexagons") {
        parts.push(svg("polygon", { points: hexagon(centreOf(layout, row, column)), fill: WOOD, ...stroke }));
      } else if (drawing === "cells") {
        parts.push(svg("rect", { x: column - 0.5, y: row - 0.5, width: 1, height: 1, fill: "none", ...stroke }));
      } else if (row && column) {
        parts.push(svg("rect", { x: column - 1, y: row - 1, width: 1, height: 1, fill: "none", ...stroke }));
      }
    }
  }
  const gap = drawing === "hexagons" ? 1.3 : 0.82;
  const label = (text, [x, y]) => svg("text", { x, y, "font-size": Math.max(0.28, columns / 40), fill: "var(--faint)" }, text);
  layout.letters.forEach((text, column) => parts.push(label(text, centreOf(layout, -gap, column))));
  layout.numbers.forEach((text, row) => parts.push(label(text, centreOf(layout, row, -gap))));
  return parts;
}

// The parts of the drawing, the box round them, and each action's centre and area.
function laidOutCells(scene, layout) {
  const { rows, columns, clicks } = layout;
  const parts = drawGround(layout);
  const places = new Map();
  [...scene.cells].forEach((mark, cell) => {
    const [row, column] = [Math.floor(cell / columns), cell % columns];
    const [x, y] = centreOf(layout, row, column);
    if (mark !== ".") {
      parts.push(svg("circle", { class: "piece", cx: x, cy: y, r: 0.43, fill: STONES[mark], stroke: "#0007", "stroke-width": 0.02 }));
    }
    const isTop = mark !== "." && (row === 0 || scene.cells[cell - columns] === ".");
    if (clicks === "cell" ? cell === scene.last : clicks === "column" && column === scene.last && isTop) {
      parts.push(svg("circle", { cx: x, cy: y, r: 0.1, fill: "#e0433b" }));
    }
    const holds = { X: ", dark", O: ", light", ".": "" }[mark];
    if (clicks === "cell") {
      places.set(cell, { x, y, holds, area: { x: x - 0.5, y: y - 0.43, width: 1, height: layout.drawing === "hexagons" ? RISE : 0.93 } });
    } else if (clicks === "column" && (row === 0 || mark === ".")) {
      places.set(column, { x, y, holds: "", area: { x: x - 0.5, y: -0.5, width: 1, height: rows } });
    }
  });
  const [right, bottom] = centreOf(layout, rows - 1, columns - 1);
  const isHex = layout.drawing === "hexagons";
  const box = isHex ? [-1.8, -1.5, right + 3.4, bottom + 2.5] : [-1.1, -1.1, right + 1.75, bottom + 1.75];
  return { parts, places, box };
}

function laidOutPits(scene) {
  const count = scene.pits.length / 2 - 1;
  const parts = [svg("rect", { width: count + 2, height: 2, rx: 0.25, fill: WOOD })];
  const places = new Map();
  for (const [player, pit, x, y, stones] of scene.pits) {
    const isStore = pit === count;
    parts.push(svg("rect", { x: x - 0.44, y: y - (isStore ? 0.9 : 0.44), width: 0.88, height: isStore ? 1.8 : 0.88, rx: 0.44, fill: player ? STONES.O : "#3d2b12" }));
    parts.push(svg("text", { class: "piece", x, y, "font-size": 0.4, fill: player ? STONES.X : STONES.O }, String(stones)));
    if (isStore) continue;
    parts.push(svg("text", { x, y: player ? -0.18 : 2.18, "font-size": 0.22, fill: "var(--faint)" }, String(pit + 1)));
    if (player === scene.mover) {
      places.set(pit, { x, y, holds: `, ${stones} stones`, isFull: true, area: { x: x - 0.48, y: y - 0.48, width: 0.96, height: 0.96, rx: 0.2 } });
    }
  }
  return { parts, places, box: [0, -0.35, count + 2, 2.7] };
}

// `heat` lists candidates with their visits. `best` and `played` are names of moves to ring.
// With `onMove`, each place can be clicked, or reached by the arrow keys; `legal` names the open ones.
function drawBoard(scene, layout, { heat = [], best, played, legal = [], onMove } = {}) {
  const { parts, places, box } = scene.pits ? laidOutPits(scene) : laidOutCells(scene, layout);
  const placeOf = (name) => places.get(layout.names.indexOf(name));
  const total = heat.reduce((sum, own) => sum + own.visits, 0);
  for (const own of heat) {
    const [place, share] = [placeOf(own.name), own.visits / total];
    if (!place || !(share >= 0.005)) continue;
    parts.push(svg("circle", { class: "heat", cx: place.x, cy: place.y, r: 0.42, fill: "#1f7bff", opacity: (0.25 + 0.7 * Math.sqrt(share)) * (place.isFull ? 0.55 : 1) }));
    const [drop, size] = place.isFull ? [0.28, 0.18] : [0, 0.3];
    parts.push(svg("text", { x: place.x, y: place.y + drop, "font-size": size, fill: "#fff" }, `${Math.round(100 * share)}%`));
  }
  for (const [name, stroke] of [[played, "#e0433b"], [best, "#0b49c9"]]) {
    const place = placeOf(name);
    if (place) parts.push(svg("circle", { cx: place.x, cy: place.y, r: 0.44, fill: "none", stroke, "stroke-width": 0.09 }));
  }
  const board = svg("svg", { viewBox: box.join(" "), role: onMove ? "group" : "img", "aria-label": "The board" }, ...parts);
  if (onMove) addTargets(board, layout, places, new Set(legal), onMove);
  return board;
}

function addTargets(board, layout, places, legal, onMove) {
  const targets = new Map();
  const isSparse = layout.clicks === "cell" && layout.drawing === "cells";
  const width = layout.clicks === "cell" ? layout.columns : 0;
  const isMirrored = places.size > 1 && places.get(1).x < places.get(0).x;
  const steps = { ArrowLeft: isMirrored ? 1 : -1, ArrowRight: isMirrored ? -1 : 1, ArrowUp: -width, ArrowDown: width };
  for (const [action, place] of places) {
    const name = layout.names[action];
    if (isSparse && legal.has(name)) board.append(svg("circle", { cx: place.x, cy: place.y, r: 0.07, fill: "#0005" }));
    const choose = (event) => legal.has(name) && onMove(name, event);
    const onkeydown = (event) => {
      if (event.key in steps) targets.get(action + steps[event.key])?.focus();
      else if (event.key === "Enter" || event.key === " ") choose(event);
      else return;
      event.preventDefault();
    };
    targets.set(action, svg("rect", {
      ...place.area, class: "target", role: "button", tabindex: -1, "data-key": name,
      "aria-label": name + place.holds, "aria-disabled": !legal.has(name), onclick: choose, onkeydown,
    }));
  }
  board.append(...targets.values());
  const all = [...targets.values()];
  const open = all.filter((target) => legal.has(target.dataset.key));
  (open[Math.floor(open.length / 2)] ?? all[0])?.setAttribute("tabindex", 0);
}
