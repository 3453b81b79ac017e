// Steps through a trace: the controls, the caption and the movement.

/** Of more flights than this, only the first are shown. */
const MAX_FLIGHTS = 160;
/** A script that needs more of the screen's height than this is shown only on request. */
const MAX_SCRIPT_SHARE = 0.2;
/** In the playground, this page has no address. The playground shows the script, and chooses colours and text size. */
const IS_EMBEDDED = location.protocol === "about:";

/** @param {string} selector */
function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @type {Trace} */
const trace = JSON.parse(find("#data").textContent ?? "");
/** @type {View} */
const view = {
  position: Math.max(0, Math.trunc(Number(location.hash.slice(1))) - 1 || 0),
  combines: trace.statements[0].combines,
  key: trace.key,
  isSmall: false,
  cuts: { left: 0, right: 0 },
  opened: new Map(),
  isScriptOpen: false,
};
/** The step on the screen. @type {Step | undefined} */
let shown;

/** Only the current job shows its steps, so that many jobs still fit. @param {Step[][]} all @param {Step} current */
function drawSteps(all, current) {
  const steps = all.flat();
  const button = (/** @type {Step} */ step, /** @type {string} */ name, /** @type {string} */ classes) => {
    const made = element("button", classes, name);
    made.dataset.position = String(steps.indexOf(step));
    if (step === current && classes !== "job") made.setAttribute("aria-current", "step");
    return made;
  };
  const pill = (/** @type {Step[]} */ chapter) => {
    const { job, rounds } = chapter[0];
    const title = job && !rounds && all.length > 2 ? [button(chapter[0], `Job ${job.summary.number}: ${job.summary.kind}`, "job")] : [];
    const listed = title.length === 0 || chapter.includes(current) ? chapter : [];
    return element("div", "", ...title, ...listed.map((step) => button(step, step.name, steps.indexOf(step) < view.position ? "done" : "")));
  };
  find("#steps").replaceChildren(...all.map(pill));
  find("[aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
}

/** Shows the whole script or, if that is too long, the stage of this step and a button. @param {Step} step */
function drawScript({ job, rounds, name }) {
  const [script, button, sheet] = [find("#script"), find("#whole"), find("#sheet")];
  button.hidden = true;
  script.textContent = trace.script;
  if (script.offsetHeight > MAX_SCRIPT_SHARE * innerHeight) {
    script.textContent = job && !rounds ? `Job ${job.summary.number}: ${job.summary.stage}` : name;
    button.textContent = view.isScriptOpen ? "Hide the script" : `Show the whole script (${counted(trace.script.split("\n").length, "line")})`;
    button.hidden = false;
  }
  sheet.hidden = button.hidden || !view.isScriptOpen;
  sheet.style.setProperty("--header", `${find("header").offsetHeight}px`);
}

/** @param {Step} step */
function drawCounters({ job, endsJob }) {
  if (!job || !endsJob || job.counters.length === 0) return [];
  const title = element("h2", "", job.runs > 1 ? "Counters, for all rounds together" : "Counters");
  const counters = job.counters.map(([name, amount]) => element("span", "", `${name}=`, element("b", "", String(amount))));
  return [element("div", "counters", title, ...counters)];
}

/** @param {Step} step @param {Step[]} steps */
function drawCaption(step, steps) {
  const own = steps.filter((other) => other.views === step.views);
  const notes = step === own[0] || step === own.at(-1) ? [...step.picture.notes] : [];
  if (step === own.at(-1)) notes.push(...step.picture.conclusions);
  const round = step.job?.round && !step.rounds ? [element("span", "round", step.job.round)] : [];
  const parts = [element("h1", "", step.name), ...round, element("span", "lesson", step.lesson), element("p", "", step.detail)];
  find("#caption").replaceChildren(...parts, ...drawCounters(step), ...notes.map((note) => element("p", "note", note)));
}

/** @param {number} count The number of steps. @param {Step} step */
function drawButtons(count, step) {
  find("#back").toggleAttribute("disabled", view.position === 0);
  find("#forward").toggleAttribute("disabled", view.position === count - 1);
  find("#combiner").toggleAttribute("disabled", !step.views.other);
  find("#combiner").setAttribute("aria-checked", String(step.picture.jobs.some(hasCombiner)));
  find("#following").hidden = view.key === null;
  find("#following").textContent = `following ${view.key}  ✕`;
}

/** @param {Step} step @param {View} chosen */
function drawBoard(step, chosen) {
  const drawing = step.job && PHASES.includes(step.phase) ? new JobDrawing(step, chosen, step.job) : new SceneDrawing(step, chosen);
  drawing.board.classList.toggle("following", view.key !== null);
  find("main").replaceChildren(drawing.board);
  return drawing;
}

/** Shortens the lists of each side until it fits on the screen. Lists that the reader has opened do not count. @param {Step} step */
function fit(step) {
  const main = find("main");
  const room = main.clientHeight - parseFloat(getComputedStyle(main).paddingBottom);
  const mustCut = (/** @type {Side} */ side) => view.cuts[side] < MAX_CUTS && (main.querySelector(`.${side}`)?.scrollHeight ?? 0) > room;
  for (;;) {
    drawBoard(step, { ...view, opened: new Map() });
    const tooTall = /** @type {Side[]} */ (["left", "right"]).filter(mustCut);
    if (tooTall.length === 0) return;
    for (const side of tooTall) view.cuts[side]++;
  }
}

/** Whether two steps show the same lists. @param {Step | undefined} first @param {Step} second */
function haveSameBoard(first, second) {
  if (first?.picture !== second.picture || first.job !== second.job || first.rounds !== second.rounds) return false;
  return first.phase === second.phase || (!view.isSmall && PHASES.includes(first.phase) && PHASES.includes(second.phase));
}

/** @param {Drawing} drawing */
function animate({ board, flights, step }) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const origin = board.getBoundingClientRect();
  const chosen = flights.filter((flight) => flight.phase === step.phase && flight.from.offsetParent && flight.to.offsetParent).slice(0, MAX_FLIGHTS);
  const boxes = chosen.map(({ shape, from, to }) => [shape, from, to].map((part) => part.getBoundingClientRect()));
  const landed = new Set();
  chosen.forEach(({ shape, to }, index) => {
    const [size, start, end] = boxes[index];
    const timing = { duration: 850, delay: (700 * index) / chosen.length, easing: "ease-in-out" };
    const ghost = /** @type {HTMLElement} */ (board.appendChild(shape.cloneNode(true)));
    ghost.classList.add("ghost");
    Object.assign(ghost.style, { left: `${start.left - origin.left}px`, top: `${start.top - origin.top}px`, width: `${size.width + 1}px`, opacity: 0 });
    const opacity = getComputedStyle(shape).opacity;
    const path = { translate: ["0 0", `${end.left - start.left}px ${end.top - start.top}px`], opacity: [opacity, opacity] };
    ghost.animate(path, timing).onfinish = () => ghost.remove();
    if (!landed.has(to)) to.animate([{ opacity: 0, offset: 0 }], { duration: 150, delay: timing.delay + timing.duration - 120, fill: "backwards" });
    landed.add(to);
  });
}

/** @param {Partial<View>} change */
function show(change) {
  const [before, scrolled] = [view.position, find("main").scrollTop];
  Object.assign(view, change);
  view.isSmall = matchMedia("(max-width: 56rem)").matches;
  document.body.classList.toggle("small", view.isSmall);
  const all = chaptersOf(trace, view.combines);
  const steps = all.flat();
  view.position = Math.max(0, Math.min(steps.length - 1, view.position));
  const step = steps[view.position];
  drawButtons(steps.length, step);
  drawScript(step);
  drawSteps(all, step);
  drawCaption(step, steps);
  find("#bars").replaceChildren(...drawCharts(step));

  // Within a job the lists never grow again by themselves, so that the reader's eye can stay on them.
  if (!haveSameBoard(shown, step)) Object.assign(view, { cuts: { left: 0, right: 0 }, opened: new Map() });
  shown = step;
  fit(step);
  const drawing = drawBoard(step, view);
  find("main").scrollTop = view.position === before ? scrolled : 0;
  if (drawing instanceof JobDrawing) drawBands(drawing);
  if (view.position === before + 1) animate(drawing);
  if (!IS_EMBEDDED) history.replaceState(null, "", `#${view.position + 1}`);
}

/** Opens or closes one list, and keeps the keyboard on its button. @param {string} list @param {number} length */
function resizeList(list, length) {
  if (length > 0) view.opened.set(list, length);
  else view.opened.delete(list);
  show({});
  find(`[data-list="${CSS.escape(list)}"]`)?.focus({ preventScroll: true });
}

/** The two plans may have different jobs, so the same step may have another position. */
function switchCombiner() {
  if (!shown?.views.other) return;
  const { views, job, phase, picture } = shown;
  const combines = picture === views.main ? !views.combines : views.combines;
  const steps = chaptersOf(trace, combines).flat();
  const own = steps.filter((step) => step.views === views);
  const counterpart = job && own[0].picture.jobs[job.counterpart ?? -1];
  const same = own.find((step) => step.job === counterpart && step.phase === phase);
  show({ combines, position: steps.indexOf(same ?? own[0]) });
}

function switchScript() {
  show({ isScriptOpen: !view.isScriptOpen });
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

function followNextKey() {
  const { job, picture } = chaptersOf(trace, view.combines).flat()[view.position];
  const items = job ? [...job.reducers.flatMap((reducer) => reducer.groups), ...job.mappers.flatMap((mapper) => mapper.pairs)] : picture.output.flatMap((file) => file.lines);
  const keys = [...new Set(items.flatMap((item) => item.tags.slice(0, 1)))];
  show({ key: keys[keys.findIndex((key) => key === view.key) + 1] ?? null });
}

function embed() {
  document.body.classList.add("embedded");
  find("nav").append(find("#following"), find("#combiner"));
  addEventListener("message", (/** @type {MessageEvent<{ theme: string, textSize: number }>} */ { source, data }) => {
    if (source !== parent) return;
    document.documentElement.dataset.theme = data.theme;
    document.documentElement.style.setProperty("--text-size", String(data.textSize));
    show({ cuts: { left: 0, right: 0 } });
  });
}

/** Page Up and Page Down are what a presenter's remote sends. @type {[string[], () => void][]} */
const KEYS = [
  [["arrowright", "pagedown", " "], () => show({ position: view.position + 1 })],
  [["arrowleft", "pageup"], () => show({ position: view.position - 1 })],
  [["arrowdown"], () => find("main").scrollBy(0, innerHeight / 4)],
  [["arrowup"], () => find("main").scrollBy(0, -innerHeight / 4)],
  [["home"], () => show({ position: 0 })],
  [["end"], () => show({ position: Infinity })],
  [["escape"], () => show({ key: null, isScriptOpen: false })],
  [["c"], switchCombiner],
  [["k"], followNextKey],
  [["s"], switchScript],
  [["t"], switchTheme],
];

addEventListener("keydown", (event) => {
  const action = KEYS.find(([keys]) => keys.includes(event.key.toLowerCase()))?.[1];
  const pressesButton = event.key === " " && event.target instanceof HTMLButtonElement;
  if (!action || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});

addEventListener("click", (event) => {
  const target = event.target instanceof Element && event.target.closest("button, [data-key]");
  if (!(target instanceof HTMLElement)) return;
  const { key, position, list, length } = target.dataset;
  if (key !== undefined) show({ key: key === view.key ? null : key });
  else if (position !== undefined) show({ position: Number(position) });
  else if (list !== undefined) resizeList(list, Number(length));
});

addEventListener("resize", () => show({ cuts: { left: 0, right: 0 } }));
find("#back").addEventListener("click", () => show({ position: view.position - 1 }));
find("#forward").addEventListener("click", () => show({ position: view.position + 1 }));
find("#following").addEventListener("click", () => show({ key: null }));
find("#combiner").addEventListener("click", switchCombiner);
find("#theme").addEventListener("click", switchTheme);
find("#whole").addEventListener("click", switchScript);
find("#sheet").textContent = trace.script;
if (IS_EMBEDDED) embed();
show({});
