// The page of a game. The server holds all of it, so a reload loses nothing.

let state = { version: -1 };
let reviewed = null; // the move of the review that the board shows, from 0
let hintedTurn = null; // the turn at which the heat map last asked for a search
let showsHint = false;

const ready = () => !state.busy;

function showError(text) {
  byId("error").textContent = text ?? "";
  byId("error").hidden = !text;
}

async function post(address, options) {
  try {
    const reply = await fetch(address, { method: "POST", ...options });
    if (!reply.ok) showError(reply.status === 413 ? "The file is too large" : `The server refused that (${reply.status})`);
  } catch {
    showError("The server has stopped");
  }
}

// The server drops a command whose turn has passed.
const send = (name, argument = null) =>
  post("command", { headers: { "Content-Type": "application/json" }, body: JSON.stringify({ name, argument, turn: state.turn }) });

// A quick reply could come between the two halves of a double click.
const isRepeat = (event) => event.detail > 1 || event.repeat;

function move(name, event) {
  if (!isRepeat(event)) send("move", name);
}

function drawNames() {
  const parts = state.names.flatMap((name, seat) => [
    seat ? (state.names.length === 2 ? " against " : ", ") : "",
    state.layout ? html("span", { class: "stone", style: `background: ${STONES["XO"[seat]]}` }) : "",
    html("bdi", {}, seat !== state.seat ? name : name === "person" ? "You" : `${name} (you)`),
  ]);
  byId("names").replaceChildren(...(state.names.length > 1 ? parts : []));
  if (byId("seat").length !== state.names.length) {
    const words = (seat) => (state.names.length === 2 ? ["moving first", "moving second"][seat] : `as player ${seat}`);
    byId("seat").replaceChildren(...state.names.map((_, seat) => html("option", { value: seat }, words(seat))));
    byId("seat").value = state.seat;
  }
  byId("seat").hidden = byId("level").parentElement.hidden = state.names.length < 2;
}

function drawPlay() {
  const { layout, hint } = state;
  const heat = hint && byId("heat").checked ? hint : [];
  const best = hint && showsHint ? hint[0].name : null;
  byId("scene").replaceChildren(drawScene(state.scene, layout, { heat, best, legal: state.choices, onMove: move }));
  const drawn = new Set([...byId("scene").querySelectorAll(".target")].map((target) => target.dataset.key));
  byId("choices").replaceChildren(...state.choices.filter((name) => !drawn.has(name)).map((name) => {
    const share = heat.find((own) => own.name === name)?.share;
    return html("button", {
      class: name === best ? "best" : null, "data-key": name, onclick: (event) => move(name, event),
      style: share ? `background: color-mix(in srgb, #1f7bff ${Math.round(70 * Math.sqrt(share))}%, var(--panel))` : null,
    }, name);
  }));
  byId("findings").replaceChildren(best ? candidateTable(hint.slice(0, 6)) : "");
}

function drawReview() {
  const { result, mistakes, values, scenes } = state.review;
  const pick = (index) => {
    reviewed = index;
    draw();
  };
  const own = result.moves[reviewed];
  const ring = (colour) => (state.layout ? ` (${colour})` : "");
  if (own && scenes.length) {
    byId("scene").replaceChildren(drawScene(scenes[reviewed], state.layout, { best: own.best, played: own.move }));
    byId("choices").replaceChildren(html("button", { "data-key": "return", onclick: () => pick(null) }, "Back to the game"));
  }
  const rows = mistakes.slice(0, 8).map((number) => {
    const { player, move: played, best, loss } = result.moves[number - 1];
    return html("tr", {
      tabindex: 0, "data-key": `mistake ${number}`, "aria-selected": number - 1 === reviewed,
      onclick: () => pick(number - 1), onkeydown: (event) => event.key === "Enter" && pick(number - 1),
    }, ...cells("td", [`${number}. ${player === state.seat ? "You" : "Opponent"}`, played, best, loss.toPrecision(2)]));
  });
  const sign = result.zero_sum && state.seat ? -1 : 1;
  const points = values.flatMap((value, index) =>
    (result.zero_sum || result.moves[index].player === state.seat ? [[index, value && sign * value]] : []));
  byId("findings").replaceChildren(
    html("h2", {}, "Your value at each move"),
    drawChart([{ points, colour: "var(--accent)" }], values.length, reviewed, pick, state.layout ? [-1, 1] : []),
    own ? html("p", {}, `Move ${own.number}: ${own.move}${ring("red")} was played. Best${ring("blue")}: ${own.line.slice(0, 6).join(", ")}`) : "",
    rows.length ? table(["Mistake", "Played", "Best", "Loss"], rows) : html("p", {}, "No mistake was found."),
  );
}

function draw() {
  const score = state.score === null ? "" : `. Your return so far is ${state.score}`;
  byId("status").textContent = state.busy ? `${state.busy}\u2026` : state.verdict || `Your move${score}`;
  showError(state.error);
  if (!state.scene) return;
  const focused = document.activeElement?.dataset?.key;
  document.title = document.querySelector("h1").textContent = state.title;
  byId("game").hidden = false;
  byId("level").value = state.level;
  byId("resign").hidden = !state.layout;
  const isOpen = ready() && !state.verdict;
  const hasMoves = ready() && state.log.length > 0;
  const usable = { hint: isOpen, resign: isOpen, undo: hasMoves, review: hasMoves, save: hasMoves, new: ready(), load: ready() };
  for (const [id, is] of Object.entries(usable)) byId(id).setAttribute("aria-disabled", !is);
  drawNames();
  drawPlay();
  if (state.review) drawReview();
  byId("log").textContent = state.log.join(state.layout ? ", " : "; ");
  byId("log").scrollTop = byId("log").scrollHeight;
  byId("path").textContent = state.path ? `Kept in ${state.path}` : "";
  const places = [...document.querySelectorAll("[data-key]")];
  if (focused) (places.find((node) => node.dataset.key === focused) ?? places[0])?.focus({ preventScroll: true });
  if (byId("heat").checked && isOpen && !state.hint && hintedTurn !== state.turn) {
    hintedTurn = state.turn;
    send("hint");
  }
}

const actions = {
  hint() {
    showsHint = true;
    if (state.hint) draw();
    else send("hint");
  },
  undo: () => send("undo"),
  resign: () => send("resign"),
  review: () => send("review"),
  new: () => send("new", Number(byId("seat").value)),
  save: () => html("a", { href: "file", download: "" }).click(),
  load: () => byId("file").click(),
};
for (const [id, act] of Object.entries(actions)) {
  byId(id).addEventListener("click", (event) => {
    if (byId(id).getAttribute("aria-disabled") !== "true" && !isRepeat(event)) act();
  });
}
byId("heat").addEventListener("change", draw);
byId("level").addEventListener("change", () => send("level", Number(byId("level").value)));
byId("file").addEventListener("change", async () => {
  const [file] = byId("file").files;
  if (file) await post(`load?name=${encodeURIComponent(file.name)}`, { body: file });
  byId("file").value = "";
});

async function follow() {
  for (;;) {
    let next;
    try {
      next = await (await fetch(`state?after=${state.version}`)).json();
    } catch {
      byId("status").textContent = "The server has stopped. Start it again, and reload this page";
      return;
    }
    if (next.version === state.version) continue;
    if (next.turn !== state.turn) [reviewed, showsHint] = [null, false];
    state = next;
    draw();
  }
}

follow();
