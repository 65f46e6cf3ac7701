// The page: which frame, mode, ink and tool are chosen, and keeping it all in step with the server.
import { showAdapting } from "./adapting.js";
import { followKeys } from "./keys.js";
import { Orienting } from "./orienting.js";
import { followPointers } from "./pointers.js";
import { Server, find, pause, write } from "./server.js";
import { Stage } from "./stage.js";

const { html } = Nephoscope;
const POLL_MS = 1000, REFUSAL_MS = 6000;
/** Well under the server's limit. A longer stroke is sent in parts. */
const MOST_POINTS = 2000;
const all = (selector) => document.querySelectorAll(selector);
const askState = async () => (await fetch("api/state")).json();

let state = await askState();
const chosen = { index: 0, mode: "labels", ink: "cloud", tool: "brush", plain: false };
/** The stroke under the pointer, and saved ones that the layer on show doesn't have yet. */
let drawing = null, awaited = [];
let trouble = "", layerTrouble, layerKey, loading = false;

const stage = new Stage();
const server = new Server(state.id, {
  saved(answer, letter) {
    awaited.push(letter);
    [state, trouble] = [answer, ""];
    render();
  },
  refused(why) {
    trouble = why;
    setTimeout(() => trouble === why && complain(""), REFUSAL_MS);
    stage.draw();
    render();
  },
  stalled: (why) => complain(`Not saved yet. ${why} This browser keeps your work, and saves it as soon as it can.`),
});
const orienting = new Orienting(server, stage);

const frame = () => state.frames[chosen.index];
const sheet = () => (chosen.mode === "labels" ? frame() : state.horizon);
const layerPath = () => server.framePath(frame().name, `layers/${chosen.mode === "labels" ? "labels" : "horizon"}`);
const waiting = () => server.outbox.filter((each) => each.path === layerPath()).map((each) => each.body);
/** What the server will have, once it has caught up. */
const expected = (kind, field) => waiting().findLast((each) => each.kind === kind)?.[field] ?? frame()[field];

function complain(text) {
  trouble = text;
  render();
}

function edit(body, path = layerPath()) {
  server.post(path, { ...body, id: crypto.randomUUID() });
  render();
}

function choose(changes) {
  Object.assign(chosen, changes);
  if (chosen.mode === "horizon" && chosen.ink !== "clear") chosen.ink = "no_sky";
  if ("index" in changes || "mode" in changes) {
    stage.layer = layerKey = null;
    if (trouble === layerTrouble) trouble = "";
    stage.draw();
  }
  if ("index" in changes) {
    history.replaceState(null, "", `#frame=${frame().name}`);
    stage.show(server.frameAddress(frame().name, "picture"), frame().size);
    const [strip, button] = [find("#frames"), find("#frames").children[chosen.index]];
    strip.scrollLeft = button.offsetLeft - strip.offsetLeft - (strip.clientWidth - button.clientWidth) / 2;
  }
  render();
}

/** One request at a time, so that quick strokes don't queue up pictures that nobody will see. */
async function refreshLayer() {
  const path = layerPath(), key = `${path}?v=${frame().revision}_${state.horizon?.revision}`;
  if (loading || (key === layerKey && !awaited.length)) return;
  const included = awaited.length;
  loading = true;
  const response = await fetch(server.address(key)).catch(() => null);
  const layer = response?.ok && await response.blob().then(createImageBitmap).catch(() => null);
  const why = response?.status === 400 && (await response.json()).detail;
  if (why && path === layerPath()) complain((layerTrouble = why));
  loading = false;
  if (!layer) return;
  awaited = awaited.slice(included);
  if (path === layerPath()) {
    stage.layer?.close();
    [stage.layer, layerKey] = [layer, key];
    stage.draw();
  }
  refreshLayer();
}

function render() {
  const { name, labelled, levels } = frame();
  const press = (selector, isOn) => all(selector).forEach((each) => each.setAttribute("aria-pressed", isOn(each.dataset)));
  for (const each of all("[data-modes]")) each.hidden = !each.dataset.modes.includes(chosen.mode);
  for (const choice of ["mode", "ink", "tool"]) press(`[data-${choice}]`, (data) => data[choice] === chosen[choice]);
  press("[data-type]", (data) => data.type === expected("type", "label"));
  press("#accept", () => expected("accept", "accepted"));
  press("#plain", () => chosen.plain);
  find("#size-control").hidden ||= chosen.tool === "fill";
  find("#reach-control").hidden ||= chosen.tool !== "fill";
  find("#undo").disabled = !sheet().undo && !waiting().length;
  find("#redo").disabled = !sheet().redo && !waiting().length;
  find("#previous").disabled = chosen.index === 0;
  find("#next").disabled = chosen.index === state.frames.length - 1;
  stage.element.classList.toggle("plain", chosen.plain);
  stage.element.classList.toggle("moving", chosen.tool === "move" && chosen.mode !== "orient");
  stage.stretch(levels, find("#contrast").valueAsNumber);
  write(find("#title"), `${chosen.index + 1} of ${state.frames.length}: ${name}`);
  write(find("#clear-name"), chosen.mode === "horizon" ? "Sky" : "Clear");
  write(find("#saved"), server.isStalled ? "Not saved" : server.outbox.length ? "Saving…" : "Saved");
  write(find("#standing"), frame().accepted ? "The whole mask counts, with your strokes on top. Press again to take that back."
    : labelled ? "Only your strokes count. The faint colours are the model's guess."
      : "The faint colours are the model's guess. Paint where it is wrong, and a little where it is right.");
  write(find("#trouble"), trouble);
  find("#trouble").hidden = !trouble;
  state.frames.forEach((each, index) => {
    const button = find("#frames").children[index];
    button.classList.toggle("labelled", each.labelled || Boolean(each.label));
    button.setAttribute("aria-current", index === chosen.index);
  });
  showAdapting(server, state);
  orienting.show(chosen.mode === "orient" ? name : null, `${server.sent} ${state.horizon?.revision}`);
  refreshLayer();
}

stage.unshown = () => [...awaited, ...server.outbox, ...(drawing ? [drawing] : [])]
  .filter(({ path, body }) => path === layerPath() && body.kind === "stroke").map((each) => each.body);

function endStroke() {
  if (drawing) edit(drawing.body, drawing.path);
  drawing = null;
}

const rounded = (place) => place.map((each) => Number(each.toFixed(6)));
followPointers(stage, {
  paints: () => chosen.tool === "brush" && chosen.mode !== "orient",
  begin(event, erasing) {
    const radius = stage.shareOf(find("#size").valueAsNumber / 2);
    drawing = { path: layerPath(), body: { kind: "stroke", ink: erasing ? "unlabelled" : chosen.ink, radius, points: [rounded(stage.placeOf(event))] } };
    stage.drawStroke(drawing.body);
  },
  extend(event) {
    const { points } = drawing.body;
    points.push(rounded(stage.placeOf(event)));
    stage.drawStroke(drawing.body, points.length - 2);
    if (points.length < MOST_POINTS) return;
    edit(drawing.body, drawing.path);
    drawing = { ...drawing, body: { ...drawing.body, points: points.slice(-1) } };
  },
  end: endStroke,
  cancel() {
    drawing = null;
    stage.draw();
  },
  tap(event) {
    const point = stage.placeOf(event);
    if (point.some((share) => share < 0 || share > 1)) return;
    if (chosen.mode === "orient") orienting.click(point);
    else if (chosen.tool === "fill") edit({ kind: "fill", ink: chosen.ink, point, reach: find("#reach").valueAsNumber });
  },
  hover: (event) => stage.showRing(chosen.tool === "brush" && chosen.mode !== "orient" && event, find("#size").valueAsNumber),
});
followKeys((plain) => plain !== chosen.plain && choose({ plain }));

const ACTIONS = {
  "#previous": () => choose({ index: chosen.index - 1 }),
  "#next": () => choose({ index: chosen.index + 1 }),
  "#undo": () => edit({ kind: "undo" }),
  "#redo": () => edit({ kind: "redo" }),
  "#accept": () => edit({ kind: "accept", accepted: !expected("accept", "accepted") }),
  "#zoom-in": () => stage.zoom(1.5),
  "#zoom-out": () => stage.zoom(1 / 1.5),
  "#fit": () => stage.fit(),
  "#plain": () => choose({ plain: !chosen.plain }),
};
for (const [selector, action] of Object.entries(ACTIONS)) find(selector).addEventListener("click", action);
for (const choice of ["mode", "ink", "tool"]) {
  for (const each of all(`[data-${choice}]`)) each.addEventListener("click", () => choose({ [choice]: each.dataset[choice] }));
}
find("#contrast").addEventListener("input", render);
find("#types").append(
  ...state.types.map((type, index) => html("button",
    { "data-type": type, "data-key": index + 1, click: () => edit({ kind: "type", label: type }) },
    `${type} `, index < 9 && html("kbd", {}, String(index + 1)))),
  html("button", { "data-type": "", "data-key": 0, click: () => edit({ kind: "type", label: "" }) }, "no type ", html("kbd", {}, "0")));
find("#frames").append(...state.frames.map(({ name }, index) => html("button", { title: name, click: () => choose({ index }) },
  html("img", { src: server.frameAddress(name, "thumbnail"), alt: name, loading: "lazy" }))));
find("#modes").hidden = !state.horizon;
write(find("#profile"), state.horizon?.profile ?? "");
document.title = `${state.dataset}: Nephoscope`;

const named = state.frames.findIndex(({ name }) => `#frame=${name}` === location.hash);
choose({ index: named >= 0 ? named : Math.max(0, state.frames.findIndex((each) => !each.labelled)) });
server.flush();

// Another tab, or adapting, may change things.
for (;;) {
  await pause(POLL_MS);
  const sent = server.sent, answer = await askState().catch(() => null);
  if (!answer?.frames || sent !== server.sent || server.outbox.length) continue;
  // Those that were asked for while the server was away.
  for (const image of all("img[src]")) if (image.complete && !image.naturalWidth) image.setAttribute("src", image.getAttribute("src"));
  const outline = ({ id, model, frames, horizon }) => String([id, model, frames.map((each) => each.name), !horizon]);
  if (outline(answer) !== outline(state)) location.reload();
  else {
    state = answer;
    render();
  }
}
