// The episode viewer. The place after the last step shows the state in which it ended.

const { steps } = data;
const slider = byId("step");
const hasPlayers = data.returns.length > 1;
let timer = null;

function show(place) {
  place = Math.max(0, Math.min(steps.length, place));
  slider.value = place;
  const step = steps[place];
  const marks = step ? { heat: step.candidates, best: step.line[0] } : {};
  byId("scene").replaceChildren(drawScene(data.scenes[step ? step.scene : data.last], data.layout, marks));
  byId("search").hidden = !step;
  const player = (step ?? steps.at(-1)).player;
  if (step) {
    const who = hasPlayers ? `player ${player} plays` : "it plays";
    byId("status").textContent = `Step ${place + 1} of ${steps.length}: ${who} ${step.line[0]}, and is paid ${step.reward}`;
    byId("candidates").replaceChildren(candidateTable(step.candidates));
    byId("line").textContent = `Predicted line: ${step.line.join(", ")}`;
    byId("returns").textContent = `Predicted return ${signed(step.value)}, real return ${signed(step.real)}`;
  } else {
    byId("status").textContent = data.over ? "The episode is over" : "It was stopped here";
    pause();
  }
  const points = (key) => steps.flatMap((own, index) => (own.player === player ? [[index, own[key]]] : []));
  const lines = [
    { points: points("value"), colour: "var(--accent)" },
    { points: points("real"), colour: "var(--second)", dash: "5 3" },
  ];
  byId("chart").replaceChildren(drawChart(lines, steps.length, place, show));
  byId("reach").textContent = [
    hasPlayers ? `Both are player ${player}'s.` : "",
    data.horizon ? `Both count the next ${data.horizon} steps, as the search did.` : "",
    data.gamma < 1 ? `Both are discounted by ${data.gamma} a step.` : "",
  ].join(" ");
}

const move = (by) => show(Number(slider.value) + by);

function pause() {
  clearInterval(timer);
  timer = null;
  byId("run").textContent = "Play";
}

byId("run").addEventListener("click", () => {
  if (timer) return pause();
  if (Number(slider.value) === steps.length) show(0);
  timer = setInterval(() => move(1), Math.max(40, Math.min(700, 12000 / steps.length)));
  byId("run").textContent = "Pause";
});
byId("back").addEventListener("click", () => move(-1));
byId("next").addEventListener("click", () => move(1));
slider.addEventListener("input", () => move(0));
document.addEventListener("keydown", (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (by && event.target !== slider) move(by);
});

slider.max = steps.length;
byId("summary").textContent = `${whole(steps.length)} steps. Return${hasPlayers ? "s" : ""}: ${data.returns.join(", ")}`;
show(0);
