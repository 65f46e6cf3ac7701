// The verdict, the faults and the newest frame. Each is asked for by itself, so that none waits for another.
import { ask, find, repeat, write } from "./ask.js";
import { followHistory } from "./past.js";
import { fact, View } from "./view.js";

const { html, duration } = Nephoscope;
const age = fact("age", "Age", "unknown");
const bare = (text) => text?.replace(/[\d.]+/g, ""); // the two answers are a moment apart
let [health, latest] = [];

function showVerdict(safe, reason) {
  const word = safe ? "Safe" : "Unsafe";
  find("#verdict").hidden = false;
  find("#verdict").classList.toggle("safe", safe);
  write(find("#verdict strong"), word);
  write(find("#verdict span"), reason ?? (health?.region ? `toward ${health.region}, ` : "") + "as far as a camera can tell");
  document.title = `${word} · Nephoscope`;
}

function showSilence() {
  if (health?.watching === false) return;
  showVerdict(false, "the station doesn't answer");
  write(find("dd", age), "unknown");
}

async function refreshVerdict() {
  if (!health?.watching) return;
  latest = await ask("api/latest");
  showVerdict(latest.safe, latest.reason);
  write(find("dd", age), latest.age_seconds === null ? "unknown" : duration(latest.age_seconds));
}

async function refreshHealth() {
  health = await ask("api/health");
  find("#history").hidden = !health.watching;
  if (!health.watching) {
    find("#verdict").hidden = find("#live").hidden = true;
    document.title = "Nephoscope";
  }
  const faults = health.faults.filter((fault) => bare(fault) !== bare(latest?.reason));
  find("#faults").hidden = !faults.length;
  find("#faults").replaceChildren(...faults.map((fault) => html("li", {}, fault)));
}

export function followStation() {
  const view = new View({ marked: true });
  let shown;
  find("#live").append(view.element);
  repeat(refreshHealth, () => health || showSilence());
  repeat(refreshVerdict, showSilence);
  repeat(async () => {
    const row = latest;
    if (!row?.number || row.number === shown || !health.watching) return;
    const address = (name, present) => (present ? `api/latest/${name}?${row.number}` : null);
    const name = row.path.includes("://") ? row.path : row.path.split(/[\\/]/).at(-1);
    find("#live").hidden = false;
    await view.show(row, name, address("frame.jpg", row.status !== "unreadable"), address("tint.png", row.status === "ok"), age);
    shown = row.number;
  });
  // A hidden tab's timers may have slept: its "Safe" must not greet the reader unchecked.
  document.addEventListener("visibilitychange", () => refreshVerdict().catch(showSilence));
  followHistory(() => latest && `${latest.number} ${latest.safe}`);
}
