// The tree explorer. A row is an action, or one outcome of chance after an action.

function readNode([player, visits, value, proven, scene, isExample, seen, omitted, actions]) {
  return { player, visits, value, proven, scene, isExample, seen, omitted, actions: actions.map(readAction) };
}

function readAction([name, action, visits, value, prior, proven, raveVisits, raveValue, children]) {
  return { name, action, visits, value, prior, proven, raveVisits, raveValue, children: children.map(readNode) };
}

const root = readNode(data.root);
const hasRave = root.actions.some((own) => own.raveVisits !== null);
const start = { name: "Start", ...root, prior: null, raveVisits: null, node: root, parent: null, depth: 0, isOpen: true };
let selected = start;

function rowsBelow(row) {
  const shared = { parent: row, depth: row.depth + 1, isOpen: false };
  row.below ??= row.node
    ? row.node.actions.map((own) => ({ ...own, ...shared, player: row.node.player, node: own.children.length === 1 ? own.children[0] : null }))
    : row.children.map((node, index) => ({ ...node, ...shared, name: `outcome ${index + 1}`, prior: null, raveVisits: null, node }));
  return row.below;
}

const shownRows = (row) => [row, ...(row.isOpen ? rowsBelow(row).flatMap(shownRows) : [])];
const playerName = (player) => (data.layout ? ["dark", "light"][player] : `player ${player}`);

function drawRow(row) {
  const opens = rowsBelow(row).length > 0;
  const mark = opens ? (row.isOpen ? "\u25be " : "\u25b8 ") : "\u2003";
  const name = html("td", { style: `padding-left: ${6 + 12 * row.depth}px` }, mark, row.name);
  const texts = [whole(row.visits), signed(row.value), percent(row.prior)];
  if (hasRave) texts.push(row.raveVisits ? `${signed(row.raveValue)} (${whole(row.raveVisits)})` : "-");
  const outcome = data.layout && { 1: "win", 0: "draw", "-1": "loss" }[row.proven];
  texts.push(row.proven === null ? "" : outcome || signed(row.proven));
  if (data.players > 1) texts.unshift(playerName(row.player));
  return html("tr", {
    role: "row", tabindex: row === selected ? 0 : -1, "aria-level": row.depth + 1,
    "aria-selected": row === selected, "aria-expanded": opens ? row.isOpen : null,
    onclick: () => {
      row.isOpen = row === selected ? !row.isOpen : true;
      select(row);
    },
  }, name, ...cells("td", texts));
}

function drawState() {
  const path = [];
  for (let row = selected; row.parent; row = row.parent) path.unshift(row.name);
  byId("path").textContent = path.length ? `After ${path.join(", ")}` : "The state that was searched";
  const { node } = selected;
  const isDrawn = node && node.scene !== null;
  const before = selected.parent?.node;
  const notes = [];
  let drawn = "";
  if (isDrawn) {
    drawn = drawScene(data.scenes[node.scene], data.layout, { heat: node.actions });
    if (node.isExample) notes.push("This is one state that chance may give here, and perhaps not the one that search met.");
  } else if (before && before.scene !== null) {
    drawn = drawScene(data.scenes[before.scene], data.layout, { best: selected.name });
    notes.push(selected.children?.length > 1 ? "This is the state before it. Open an outcome to see what follows." : "This is the state before it, as the page holds none after it.");
  } else {
    notes.push("The page holds no picture this deep.");
  }
  if (node?.seen) notes.push(`Observation: ${node.seen}.`);
  if (node && data.layout) notes.push("The shading gives each move's share of the visits.");
  if (node?.omitted) notes.push(`${whole(node.omitted)} less visited moves are not listed.`);
  byId("scene").replaceChildren(drawn);
  byId("about").textContent = notes.join(" ");
}

function select(row, takesFocus = true) {
  selected = row;
  const header = ["Move", ...(data.players > 1 ? ["By"] : []), "Visits", "Value", "Prior", ...(hasRave ? ["RAVE"] : []), "Proven"];
  const drawn = table(header, shownRows(start).map(drawRow));
  drawn.setAttribute("role", "treegrid");
  byId("tree").replaceChildren(drawn);
  if (takesFocus) drawn.querySelector('[aria-selected="true"]').focus();
  drawState();
}

byId("tree").addEventListener("keydown", (event) => {
  const rows = shownRows(start);
  const place = rows.indexOf(selected);
  let next = selected;
  if (event.key === "ArrowDown") next = rows[place + 1];
  else if (event.key === "ArrowUp") next = rows[place - 1];
  else if (event.key === "ArrowRight" && selected.isOpen) next = rowsBelow(selected)[0];
  else if (event.key === "ArrowLeft" && !selected.isOpen) next = selected.parent;
  else if (["ArrowLeft", "ArrowRight", "Enter", " "].includes(event.key)) selected.isOpen = !selected.isOpen;
  else return;
  event.preventDefault();
  select(next ?? selected);
});

byId("summary").textContent = data.summary;
select(start, false);
