// Adapting the model: the button, its progress, and before and after.
import { find, write } from "./server.js";

const { html, picture, viewer } = Nephoscope;
/** One frame to learn from, and one to set aside. */
const FEWEST_FRAMES = 2;
let shownResult;

export function showAdapting(server, { adapting, frames }) {
  const { possible, running, share, stage, command, failure, result } = adapting;
  const labelled = frames.filter((each) => each.labelled || each.label).length;
  write(find("#readiness"), `${labelled} of ${frames.length} frames have labels. A fifth of those that you painted on are set aside, to judge the result by.`);
  find("#by-hand").hidden = possible;
  write(find("#train-command"), command);
  find("#adapt-controls").hidden = !possible;
  find("#adapt").disabled = running || labelled < FEWEST_FRAMES;
  for (const part of ["#progress", "#stage-name", "#stop"]) find(part).hidden = !running;
  find("#progress").value = share;
  write(find("#stage-name"), `${stage}…`);
  find("#adapt").onclick = () => server.post("adapting", { running: true });
  find("#stop").onclick = () => server.post("adapting", { running: false });

  const key = JSON.stringify([failure, result]);
  if (key === shownResult) return;
  shownResult = key;
  const failed = failure ? [html("p", { class: "verdict" }, `Adapting failed. ${failure}`)] : [];
  find("#result").replaceChildren(...(result ? outcome(server, result) : failed));
}

function outcome(server, { run, verdict, lines, frames, command }) {
  const views = frames.flatMap((frame) => {
    const name = frame.image.replace(/^images\/|\.\w+$/g, "");
    return [["before", "Before"], ["after", "After"]].map(([when, word]) => ({
      name,
      title: `${word}: ${name}`,
      caption: `${word}: ${(100 * frame[when]).toFixed(1)}% right`,
      plain: server.frameAddress(name, "picture"),
      tint: server.frameAddress(name, `compared/${when}?run=${run}`),
    }));
  });
  const open = (index) => viewer.show({
    ...views[index],
    note: `${views[index].caption}, of the pixels that you painted.`,
    previous: index > 0 && (() => open(index - 1)) || undefined,
    next: index + 1 < views.length && (() => open(index + 1)) || undefined,
  });
  const figure = (index) => html("button", { click: () => open(index) },
    html("figure", {}, picture(views[index].plain, views[index].tint, views[index].title), html("figcaption", {}, views[index].caption)));
  return [
    html("p", { class: "verdict", "data-verdict": verdict }, lines.join("\n")),
    html("pre", {}, command),
    html("div", { class: "pairs" }, frames.map((_, index) => html("div", { class: "pair" },
      html("b", {}, views[2 * index].name), figure(2 * index), figure(2 * index + 1)))),
  ];
}
