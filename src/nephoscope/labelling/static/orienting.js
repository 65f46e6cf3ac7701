// Orienting the camera by clicks: the choice of what to click on, and what the clicks give.
import { find, write } from "./server.js";

const { html } = Nephoscope;
const COMPASS = ["N", "E", "S", "W"];

export class Orienting {
  constructor(server, stage) {
    this.server = server;
    this.stage = stage;
    /** The frame's name, while this mode is on. */
    this.frame = null;
  }

  click(place) {
    const body = find("#body").value;
    if (body) this.#sight(this.frame, body, place);
  }

  #sight(frame, body, place) {
    this.server.post(this.server.framePath(frame, "sightings"), { body, place });
  }

  /** Asks again only when `version` changes. */
  async show(frame, version) {
    const key = frame && `${frame} ${version}`;
    if (key === this.key) return;
    if (frame !== this.frame) this.stage.showMarks([]);
    [this.frame, this.key] = [frame, key];
    if (!frame) return;
    const response = await fetch(this.server.frameAddress(frame, "orientation")).catch(() => null);
    const about = response?.ok && await response.json();
    if (key !== this.key) return;
    if (about) this.#fill(about);
    else this.key = null;
  }

  #fill({ bodies, sightings, answers, advice, oriented }) {
    const chosen = find("#body").value;
    find("#body").replaceChildren(...bodies.map(({ name, elevation }) =>
      html("option", { value: name, selected: name === chosen }, `${name}, ${elevation}° up`)));
    const replaces = oriented && !answers.some((each) => each.saved);
    write(find("#advice"), advice + (replaces ? " The profile is oriented already; saving replaces that." : ""));
    find("#sightings").replaceChildren(...sightings.map(({ frame, body }) => html("li", {},
      `${body} in ${frame}`, html("button", { click: () => this.#sight(frame, body, null) }, "Remove"))));
    find("#answers").replaceChildren(...answers.map((answer) => this.#offer(answer, answers.length > 1)));

    const own = sightings.filter((each) => each.frame === this.frame);
    const shown = answers.find((each) => each.saved) ?? answers[0];
    const predicted = Object.entries(shown?.marks ?? {}).filter(([name]) => !own.some((each) => each.body === name));
    this.stage.showMarks([
      ...predicted.map(([text, place]) => ({ place, text, kind: COMPASS.includes(text) ? "compass" : "" })),
      ...own.map(({ x, y, body }) => ({ place: [x, y], text: body, kind: "clicked" })),
    ]);
  }

  #offer({ mirror, roll, uncertainty, saved }, isOneOfTwo) {
    const sense = mirror ? "Mirrored, or flipped: with north up, east is right." : "Not mirrored: with north up, east is left.";
    const action = isOneOfTwo ? `Save as ${mirror ? "" : "not "}mirrored` : "Save the orientation";
    return html("div", {},
      html("p", {}, `${sense} North is ${Math.round(roll) % 360}° clockwise from the top. Directions are good to about ${uncertainty.toFixed(1)}°.`),
      html("div", { class: "row" },
        html("button", { disabled: saved, click: () => this.server.post("orientation", { mirror }) }, saved ? "Saved in the profile" : action)));
  }
}
