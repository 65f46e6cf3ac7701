const MAX_POINTS = 1500;
const MAX_DAYS = 20000;
const BLUE = "#2563b0";
const TYPE_COLOURS = {
  clear: "#56b4e9", cumulus: "#e69f00", altocumulus: "#009e73", cirrus: "#f0e442",
  stratocumulus: "#8d96a3", cumulonimbus: "#46327e", mixed: "#cc79a7",
};

const unpack = (text, Type) => new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const times = Float64Array.from(unpack(data.offsets, Uint32Array), (offset) => data.start + offset);
const covers = unpack(data.covers, Int16Array);
const kinds = unpack(data.kinds, Int16Array);
const gapEnds = new Set(data.gapEnds);

// Plotly reads tags in its labels.
const typeNames = data.types.map((name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;"));
const typeColours = data.types.map((name, index) =>
  Object.hasOwn(TYPE_COLOURS, name) ? TYPE_COLOURS[name] : `hsl(${(index * 137) % 360}, 55%, 55%)`);

// Times go to Plotly as text, which it never shifts into the reader's own zone.
const toAxis = (seconds) => data.dated ? new Date(seconds * 1000).toISOString().slice(0, 19) : seconds;
const fromAxis = (value) => data.dated
  ? Date.parse(value.replace(" ", "T") + "0000-01-01T00:00:00".slice(value.length) + "Z") / 1000
  : value;

function draw(id, traces, layout) {
  const margin = { l: 56, r: 8, t: 16, b: 48 };
  const config = { responsive: true, displaylogo: false };
  return Plotly.react(id, traces, { margin, showlegend: false, ...layout }, config);
}

function coverTraces(from, to) {
  const first = Math.max(times.findIndex((time) => time >= from) - 1, 0);
  const last = Math.min(times.findLastIndex((time) => time <= to) + 1, times.length - 1);
  const width = last - first > MAX_POINTS ? (times[last] - times[first]) / MAX_POINTS : 0;
  const x = [], mean = [], bandX = [], band = [];
  for (let start = first, end; start <= last; start = end) {
    if (gapEnds.has(start) && times[start] - times[start - 1] > width) {
      x.push(toAxis(times[start]));
      mean.push(null);
    }
    let sum = 0, count = 0, low = 100, high = 0;
    for (end = start; end <= last && (end === start || times[end] < times[start] + width); end++) {
      if (covers[end] < 0) continue;
      const cover = covers[end] / 10;
      [sum, count, low, high] = [sum + cover, count + 1, Math.min(low, cover), Math.max(high, cover)];
    }
    const at = toAxis((times[start] + times[end - 1]) / 2);
    x.push(at);
    mean.push(count ? sum / count : null);
    if (count > 1) {
      bandX.push(at, at, at);
      band.push(low, high, null);
    }
  }
  return [
    { x: bandX, y: band, mode: "lines", line: { color: "#cfe0f5", width: 2 }, hoverinfo: "skip" },
    {
      x, y: mean, mode: "lines+markers", line: { color: BLUE, width: 1.2 },
      marker: { size: width ? 2 : 5 }, hovertemplate: "%{x}<br>%{y:.1f}%<extra></extra>",
    },
  ];
}

async function coverChart() {
  const layout = {
    uirevision: "kept",
    xaxis: { title: { text: data.clock } },
    yaxis: { range: [-2, 102], ticksuffix: "%", fixedrange: true },
  };
  const chart = await draw("cover", coverTraces(-Infinity, Infinity), layout);
  chart.on("plotly_relayout", () => {
    const { autorange, range } = chart.layout.xaxis;
    const [from, to] = autorange ? [-Infinity, Infinity] : range.map(fromAxis);
    Plotly.react(chart, coverTraces(from, to), chart.layout);
  });
}

function hoursChart() {
  const lastDay = Math.floor(times.at(-1) / 86400);
  const firstDay = Math.max(Math.floor(times[0] / 86400), lastDay - MAX_DAYS);
  const days = Array.from({ length: lastDay - firstDay + 1 }, (_, day) =>
    toAxis((firstDay + day) * 86400).slice(0, 10));
  const tallies = new Map();
  times.forEach((time, row) => {
    const hour = Math.floor(time / 3600) - firstDay * 24;
    if (kinds[row] < 0 || hour < 0) return;
    if (!tallies.has(hour)) tallies.set(hour, data.types.map(() => 0));
    tallies.get(hour)[kinds[row]]++;
  });
  const z = Array.from({ length: 24 }, () => days.map(() => null));
  for (const [hour, counts] of tallies) {
    z[hour % 24][Math.floor(hour / 24)] = counts.indexOf(Math.max(...counts));
  }
  const count = typeNames.length;
  draw("hours", [{
    type: "heatmap", x: days, y0: 0.5, z, zmin: -0.5, zmax: count - 0.5, hoverongaps: false,
    text: z.map((row) => row.map((kind) => typeNames[kind])),
    hovertemplate: "%{x}<br>%{text}<extra></extra>",
    colorscale: typeColours.flatMap((colour, i) => [[i / count, colour], [(i + 1) / count, colour]]),
    colorbar: { tickvals: [...typeNames.keys()], ticktext: typeNames, thickness: 14 },
  }], {
    xaxis: { type: days.length > 14 ? "date" : "category", showgrid: false },
    yaxis: { title: { text: `hour, ${data.clock}` }, range: [0, 24], dtick: 3 },
  });
}

const barChart = (id, x, y, color) => draw(id, [{ type: "bar", x, y, marker: { color } }], {
  xaxis: { type: "category", automargin: true },
  yaxis: { title: { text: "frames" } },
});

const charts = {
  cover: coverChart,
  hours: hoursChart,
  oktas: () => barChart("oktas", [...data.oktas.keys()], data.oktas, BLUE),
  types: () => barChart("types", typeNames, data.typeCounts, typeColours),
};
for (const [id, chart] of Object.entries(charts)) {
  if (document.getElementById(id)) chart();
}
