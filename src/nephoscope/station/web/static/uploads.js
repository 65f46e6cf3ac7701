// Dropped photos. Each gets its own answer, one after another.
import { ask, find } from "./ask.js";
import { View } from "./view.js";

const { html } = Nephoscope;
const MAX_MIB = 20;
const TRIES_WHILE_BUSY = 10;

/** The row, or an object with only the `detail` of what went wrong. */
async function analyse(file) {
  if (file.size > MAX_MIB * 2 ** 20) return { detail: `it is over the limit of ${MAX_MIB} MiB` };
  const body = await file.arrayBuffer().catch(() => null);
  if (!body) return { detail: "it is not a file that the browser can read" };
  try {
    for (let tries = 1; ; tries++) {
      const response = await fetch("api/analyze?pictures=true", { method: "POST", body, signal: AbortSignal.timeout(90000) });
      if (response.status !== 503 || tries === TRIES_WHILE_BUSY) {
        return await response.json().catch(() => ({ detail: `the station answered with error ${response.status}` }));
      }
      await new Promise((wake) => setTimeout(wake, 1000));
    }
  } catch {
    const answers = await ask("api/health").then(() => true, () => false);
    return { detail: answers ? "the upload was cut off; try it again" : "the station doesn't answer" };
  }
}

async function answer(file, place) {
  const { pictures, ...row } = await analyse(file);
  if (!pictures) return place.replaceChildren(html("p", { class: "failed" }, `${file.name}: ${row.detail}`));
  const view = new View();
  const tint = pictures.tint && `data:image/png;base64,${pictures.tint}`;
  await view.show(row, file.name, `data:image/jpeg;base64,${pictures.frame}`, tint).catch(() => {});
  place.replaceChildren(view.element);
}

export function takeUploads() {
  let queue = Promise.resolve();

  function upload(files) {
    const places = files.map((file) => html("div", { class: "answer" }, html("p", {}, `Analysing ${file.name}`)));
    if (places.length) find("#answers").replaceChildren(...places);
    files.forEach((file, index) => {
      queue = queue.then(async () => {
        if (!places[index].isConnected) return;
        await answer(file, places[index]);
        if (!index) places[0].scrollIntoView({ block: "nearest" });
      });
    });
  }
  find("#drop input").onchange = ({ target }) => {
    upload([...target.files]);
    target.value = ""; // or the same file could not be chosen again
  };
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    event.preventDefault();
    upload([...event.dataTransfer.files]);
  };
}
