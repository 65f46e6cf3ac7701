// One frame, with its mask and its findings.
import { find } from "./ask.js";

const { html, percent } = Nephoscope;
const STATUSES = { no_sky: "no sky", unreadable: "unreadable" };
const share = (value) => (value === null ? "-" : percent(value));

function ownTime({ time, local_time: local }) {
  const written = (iso) => iso.slice(0, 19).replace("T", " ");
  if (local) return `${written(local)} on the camera's clock`;
  return time ? `${written(time)} UTC` : "The frame states no time";
}

/** As [class, name, value]. */
function findings(row) {
  if (row.status !== "ok") return [["type", "Frame", STATUSES[row.status]]];
  const regions = Object.keys(row).filter((key) => key.startsWith("cover_") && key !== "cover_basis" && !/_\d+min$/.test(key));
  // Speed over height is radians a second, for cloud that is straight above.
  const speed = row.motion_speed ? `${row.motion_speed.toFixed(1)} m/s` : `${Math.round((row.motion_rate * 60 * 180) / Math.PI)}°/min overhead`;
  const sun = row.solar_zenith_angle === null ? null
    : `${Math.round(90 - row.solar_zenith_angle)}° high, azimuth ${Math.round(row.solar_azimuth_angle)}°`;
  return [
    ["cover", "Cover", `${percent(row.cloud_cover)}, ${row.oktas}/8`],
    ["type", "Type", row.sky_type ?? (row.daylight === false ? "none at night" : "-")],
    row.lens_obscured && ["lens", "Lens", "obscured"],
    row.sun_visible !== null && ["sun", "Sun", row.sun_visible ? "shining" : "hidden"],
    row.solar_zenith_angle < 90 && sun && ["sun-place", "Sun's place", sun],
    row.stars_seen !== null && ["stars", "Bright stars seen", share(row.stars_seen)],
    ...regions.map((key) => ["region", `Cover in ${key.slice(6)}`, share(row[key])]),
    row.motion_rate && ["motion", "Cloud motion", `from ${Math.round(row.motion_from)}°, ${speed}`],
  ].filter(Boolean);
}

/** The rows of the forecast's table, with a column for each lead. None if there is no forecast. */
function outlook(row) {
  const leads = Object.keys(row).map((key) => key.match(/^cloud_cover_(\d+)min$/)?.[1]).filter(Boolean);
  const lines = [["Cover", "cloud_cover"], ["Chance of sun", "sun_chance"]]
    .map(([name, column]) => [name, leads.map((lead) => row[`${column}_${lead}min`])])
    .filter(([, values]) => values.some((value) => value !== null))
    .map(([name, values]) => html("tr", {}, html("th", { scope: "row" }, name), values.map((value) => html("td", {}, share(value)))));
  const headings = ["Forecast", ...leads.map((lead) => `${lead} min`)].map((text) => html("th", { scope: "col" }, text));
  return lines.length ? [html("tr", {}, headings), ...lines] : [];
}

/** Only the camera's own frames are `marked`. */
function legend(row, marked) {
  const marks = marked ? [row.sun_x !== null && "the red ring is the sun's place", row.motion_rate && "the arrow is the cloud's motion"] : [];
  return `${["Cloud is orange", "what is not sky is purple", ...marks].filter(Boolean).join("; ")}.`;
}

export const fact = (kind, name, value) => html("div", {}, html("dt", {}, name), html("dd", { class: kind }, value));

export class View {
  constructor({ marked = false } = {}) {
    this.marked = marked;
    this.slider = html("input", { type: "range", min: 0, max: 100, value: 100, input: () => this.#wipe() });
    this.element = html("div", { class: "view" });
    this.legend = html("p", { class: "note" });
    this.controls = html("div", {}, html("label", { class: "slider" }, "Mask", this.slider), this.legend);
    this.parts = { picture: html("div"), facts: html("dl"), outlook: html("table", { class: "outlook" }), about: html("div", { class: "about" }) };
    this.element.append(this.parts.picture, this.controls, this.parts.facts, this.parts.outlook, this.parts.about);
  }

  #wipe() {
    const tint = find(".tint", this.element);
    if (tint) tint.style.clipPath = `inset(0 ${100 - this.slider.value}% 0 0)`;
  }

  /** `plain` and `tint` are addresses, if there are pictures. Throws if one fails to load. */
  async show(row, name, plain, tint, ...moreFacts) {
    const facts = findings(row);
    const picture = plain ? Nephoscope.picture(plain, tint) : html("div");
    picture.onclick = () => Nephoscope.viewer.show({ title: name, plain, tint, note: row.detail, facts: facts.map((each) => each.slice(1)) });
    let late;
    try {
      const loaded = Promise.all([...picture.children].map((image) => image.decode()));
      await Promise.race([loaded, new Promise((_, fail) => (late = setTimeout(fail, 20000)))]);
      this.parts.picture.replaceChildren(picture);
    } catch (error) {
      this.parts.picture.replaceChildren();
      throw error;
    } finally {
      clearTimeout(late);
      this.controls.hidden = !tint;
      this.legend.textContent = legend(row, this.marked);
      this.parts.facts.replaceChildren(...moreFacts, ...facts.map((each) => fact(...each)));
      this.parts.outlook.replaceChildren(...outlook(row));
      this.parts.about.replaceChildren(
        html("p", { class: "note name" }, name),
        html("p", { class: "note time" }, ownTime(row)),
        html("p", { class: "note detail" }, row.detail));
      this.#wipe();
    }
  }
}
