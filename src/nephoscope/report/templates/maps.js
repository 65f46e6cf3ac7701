// The date-by-hour map: a pixel of a canvas for each hour, and a canvas for each year.
"use strict";
{
  const { html, percent } = Nephoscope;
  const DAY = 86400;
  const wallClock = Nephoscope.clock(0);
  const yearOf = (day) => new Date(day * DAY * 1000).getUTCFullYear();
  const firstDayOf = (year) => Date.UTC(year, 0) / 1000 / DAY;

  /** Gives each [data-sky] that the styles have no colour for, such as a user's class, its own. */
  Nephoscope.colourSkies = (element, names) => {
    for (const mark of element.querySelectorAll("[data-sky]")) {
      if (getComputedStyle(mark).getPropertyValue("--sky")) continue;
      mark.style.setProperty("--sky", `hsl(${(names.indexOf(mark.dataset.sky) * 137) % 360} 55% 55%)`);
    }
  };

  /** [first day, number of days, title] of each canvas. Years without a frame have none. */
  function strips(hours) {
    const [first, last] = [hours[0], hours.at(-1)].map((hour) => Math.floor(hour / 24));
    if (last - first <= 366) return [[first, last - first + 1, ""]];
    const years = new Set(Array.from(hours, (hour) => yearOf(Math.floor(hour / 24))));
    return [...years].map((year) => [firstDayOf(year), firstDayOf(year + 1) - firstDayOf(year), String(year)]);
  }

  function placed(side, share, text) {
    const label = html("span", {}, text);
    label.style[side] = `${share * 100}%`;
    return label;
  }

  /** `layer` is "covers" or "skies". `onDay` gets the wall time of a clicked day's midnight. */
  Nephoscope.drawMaps = (element, { hours, covers, skies }, names, layer, onDay) => {
    const byCover = (index) => layer === "covers" && !Number.isNaN(covers[index]);
    const met = new Set(skies.filter((sky, index) => !byCover(index)));
    const keys = names.map((name) => html("i", { "data-sky": name }));
    element.replaceChildren(html("div", { class: "legend" },
      layer === "covers" && html("span", {}, "0%", html("i", { class: "scale" }), "100% cloud"),
      names.map((name, sky) => met.has(sky) && html("span", {}, keys[sky], name.replace("no_sky", "no sky"))),
      html("span", {}, html("i", { "data-sky": "no frames" }), "no frames")));
    Nephoscope.colourSkies(element, names);
    const colours = keys.map((key) => getComputedStyle(key).backgroundColor);
    const [clear, overcast] = ["--clear", "--overcast"].map((name) => getComputedStyle(element).getPropertyValue(name));
    const colourOf = (index) => byCover(index)
      ? `color-mix(in oklch, ${overcast} ${percent(covers[index])}, ${clear})`
      : colours[skies[index]];

    const canvases = strips(hours);
    element.classList.toggle("several", canvases.length > 1);
    for (const [first, days, title] of canvases) {
      const tip = html("div", { class: "tip", hidden: true });
      const hourAt = (event) => {
        const box = canvas.getBoundingClientRect();
        const cell = (share, count) => Math.max(0, Math.min(Math.floor(share * count), count - 1));
        return (first + cell((event.clientX - box.left) / box.width, days)) * 24 + cell((event.clientY - box.top) / box.height, 24);
      };
      const describe = (event) => {
        const hour = hourAt(event), index = Nephoscope.nearest(hours, hour);
        const facts = hours[index] !== hour ? "no frames"
          : [Number.isNaN(covers[index]) ? "" : `${percent(covers[index])} cover`, names[skies[index]]].filter(Boolean).join("; ");
        tip.replaceChildren(html("b", {}, wallClock.format(hour * 3600).slice(0, 16)), html("div", {}, facts));
        tip.hidden = false;
        const x = event.offsetX, room = canvas.clientWidth;
        tip.style.left = `${x > room / 2 ? x - tip.offsetWidth - 12 : x + 12}px`;
      };
      const canvas = html("canvas", {
        width: days, height: 24, role: "img", "aria-label": `The sky by date and hour ${title}`,
        pointermove: describe,
        pointerleave: () => (tip.hidden = true),
        click: (event) => onDay(Math.floor(hourAt(event) / 24) * DAY),
      });
      const context = canvas.getContext("2d");
      for (let index = Nephoscope.countUpTo(hours, first * 24 - 1); hours[index] < (first + days) * 24; index++) {
        const day = Math.floor(hours[index] / 24);
        context.fillStyle = colourOf(index);
        context.fillRect(day - first, hours[index] - day * 24, 1, 1);
      }
      const count = Math.min(Math.max(element.clientWidth / (title ? 44 : 64), 2), days);
      const ticks = wallClock.ticks(first * DAY, (first + days) * DAY - 1, count);
      element.lastChild.before(html("div", { class: "year" },
        title ? html("b", {}, title) : null,
        html("div", { class: "hours" }, [0, 6, 12, 18].map((hour) => placed("top", hour / 24, `${String(hour).padStart(2, "0")} h`))),
        html("div", {}, canvas, tip),
        html("div", { class: "dates" }, ticks.map(({ time, text, under }) =>
          placed("left", (time / DAY - first) / days, title || days > 100 && count < 8 ? text : `${text} ${under}`)))));
    }
  };
}
