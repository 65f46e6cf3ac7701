const [LEFT, RIGHT, TOP, BOTTOM] = [36, 394, 8, 148];

function shape(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

export function drawChart(svg, chart, hours) {
  const x = (time) => RIGHT - ((chart.now - time) / (hours * 3600)) * (RIGHT - LEFT);
  const y = (cover) => BOTTOM - cover * (BOTTOM - TOP);
  const level = (cover, kind) => shape("path", { class: kind, d: `M${LEFT} ${y(cover)}H${RIGHT}` });
  const style = hours > 24 ? { month: "short", day: "numeric" } : { hour: "2-digit", minute: "2-digit" };

  let path = "", previous = -Infinity;
  for (const [time, cover] of chart.points) {
    const joined = time - previous < chart.gap_seconds;
    if (cover !== null) path += `${joined ? "L" : "M"}${x(time).toFixed(1)} ${y(cover).toFixed(1)}h0`;
    previous = cover === null ? -Infinity : time;
  }
  svg.replaceChildren(
    ...[0, 0.5, 1].flatMap((cover) => [
      level(cover, "grid"),
      shape("text", { x: LEFT - 4, y: y(cover) + 4, "text-anchor": "end" }, `${cover * 100}%`),
    ]),
    ...["end", "middle", "start"].map((anchor, halves) => {
      const time = chart.now - halves * hours * 1800;
      const label = new Date(time * 1000).toLocaleString([], style);
      return shape("text", { x: x(time), y: BOTTOM + 16, "text-anchor": anchor }, label);
    }),
    level(chart.max_cover, "limit"),
    shape("path", { class: "cover", d: path }),
  );
}
