import { drawChart } from "./chart.js";

const POLL_MS = 1000;
const CHART_MS = 60000;
const find = (selector, within = document) => within.querySelector(selector);

async function ask(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(4000) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

function addView(section) {
  const view = find("#view").content.firstElementChild.cloneNode(true);
  find("input", view).oninput = ({ target }) => {
    find(".tint", view).style.clipPath = `inset(0 ${100 - target.value}% 0 0)`;
  };
  section.append(view);
  return view;
}

function showRow(view, row, frame, tint) {
  const ok = row.status === "ok";
  view.hidden = false;
  for (const [image, source] of [[find(".frame", view), frame], [find(".tint", view), ok && tint]]) {
    image.hidden = !source;
    if (source) image.src = source;
  }
  const untyped = row.daylight === false ? "night" : "-";
  find(".cover", view).textContent = ok ? `${Math.round(row.cloud_cover * 100)}%, ${row.oktas}/8` : "-";
  find(".type", view).textContent = ok ? row.sky_type ?? untyped : row.status.replace("_", " ");
}

function showVerdict(safe, reason) {
  find("#verdict").classList.toggle("safe", safe);
  find("#verdict strong").textContent = safe ? "Safe" : "Unsafe";
  find("#verdict span").textContent = reason ?? "as far as a camera can tell";
}

function spokenAge(seconds) {
  if (seconds === null) return "unknown";
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

async function refreshChart() {
  const hours = Number(find("#history select").value);
  drawChart(find("#history svg"), await ask(`api/chart?hours=${hours}`), hours);
}

async function follow() {
  const view = addView(find("#live"));
  find("#live").hidden = find("#history").hidden = false;
  find("#history select").onchange = refreshChart;
  for (let shown, charted = -Infinity; ; await new Promise((wake) => setTimeout(wake, POLL_MS))) {
    try {
      const latest = await ask("api/latest");
      showVerdict(latest.safe, latest.reason);
      find(".age", view).textContent = spokenAge(latest.age_seconds);
      if (latest.number !== shown) {
        const [frame, tint] = ["frame.jpg", "tint.png"].map((name) => `api/latest/${name}?${latest.number}`);
        if (latest.number) showRow(view, latest, latest.status !== "unreadable" && frame, tint);
        [shown, charted] = [latest.number, -Infinity];
      }
      if (performance.now() - charted > CHART_MS) {
        await refreshChart();
        charted = performance.now();
      }
    } catch {
      showVerdict(false, "the station doesn't answer");
      find(".age", view).textContent = "unknown";
    }
  }
}

function takeUploads() {
  const view = addView(find("#upload"));
  const note = find("#upload-note");
  find(".aged", view).remove();

  async function upload(file) {
    if (!file) return;
    view.hidden = true;
    note.textContent = `Analysing ${file.name}`;
    try {
      const response = await fetch("api/analyze?pictures=true", { method: "POST", body: file });
      const row = await response.json();
      note.textContent = row.detail ? `${file.name}: ${row.detail}` : file.name;
      if (!response.ok) return;
      const { frame, tint } = row.pictures;
      showRow(view, row, `data:image/jpeg;base64,${frame}`, `data:image/png;base64,${tint}`);
    } catch {
      note.textContent = `${file.name}: the station didn't take it. It may be too large.`;
    }
  }
  find("#drop input").onchange = ({ target }) => upload(target.files[0]);
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    event.preventDefault();
    upload(event.dataTransfer.files[0]);
  };
}

takeUploads();
if ((await ask("api/health")).watching) follow();
