// Shares from 0 to 1 over time. Times are seconds since 1970.
//
//   const chart = Nephoscope.chart(element, { label, onPick(time), onView(from, to) });
//   chart.update({ ... });   // any of the keys below; the others, and the zoom, are kept
//   chart.view(from, to);    // zooms; with no arguments, back to the whole range
//
//   range   [from, to]: the whole axis. By default, that of the series.
//   clock   From Nephoscope.clock().
//   series  [{ label, times, values, dashed, colour, maxStep, breaks, weights, describe }]. Times
//           rise. The line breaks at a null or NaN value, at a step over `maxStep` seconds, and
//           before each index where `breaks` is true. `colour` is 0 to 3, `weights` weigh the mean
//           of crowded points, and `describe(index)` adds a line to a point's tip.
//   nights  [[from, to]], shaded.
//   spans   [{ from, to, kind, label }]: the strip under the plot. The kinds are good, bad, warn
//           and none. `label` is shown on hover or tap.
//   kinds   { kind: name }, for the legend.
//   limit   { value, label }
//   now     A time to mark with a line.
"use strict";
{
  const { html, svg, percent, nearest } = Nephoscope;
  const [LEFT, RIGHT, TOP, AXIS, STRIP] = [40, 8, 10, 34, 14];
  const TICK_PIXELS = 64;
  const REACH_PIXELS = 24;
  const SPAN_KINDS = ["good", "none", "warn", "bad"]; // the worst is painted last

  class Chart {
    #data = { clock: Nephoscope.clock(), series: [], nights: [], spans: [], kinds: {} };
    #zoomed = null;
    #bins = [];
    #cursor = null;

    constructor(element, { label = "Cloud cover over time", onPick, onView } = {}) {
      Object.assign(this, { onPick, onView });
      const button = (text, name, click) => html("button", { type: "button", "aria-label": name, title: name, click }, text);
      this.buttons = {
        earlier: button("‹", "Earlier", () => this.#pan(-this.width / 2)),
        later: button("›", "Later", () => this.#pan(this.width / 2)),
        in: button("+", "Zoom in", () => this.#zoom(1 / 2, this.#cursor)),
        out: button("−", "Zoom out", () => this.#zoom(2)),
        all: button("All", "Show all", () => this.view()),
      };
      this.plot = svg("svg", { role: "img", "aria-label": label, tabindex: 0, keydown: (event) => this.#key(event) });
      this.marks = svg("g");
      this.tip = html("div", { class: "tip", role: "status", hidden: true });
      this.legend = html("div", { class: "legend" });
      this.caption = html("span", { class: "shown" });
      element.classList.add("chart");
      element.classList.toggle("picks", Boolean(onPick));
      element.replaceChildren(
        html("div", { class: "tools" }, this.caption, html("span", { class: "buttons" }, Object.values(this.buttons))),
        html("div", { class: "plot" }, this.plot, this.tip),
        this.legend,
      );
      Nephoscope.gestures(this.plot, {
        hover: (x) => this.#point(this.#time(x)),
        leave: () => this.#point(null),
        pick: (x) => {
          this.#point(this.#time(x));
          this.onPick?.(this.#time(x));
        },
        select: (from, to, done) => this.#select(Math.min(from, to), Math.max(from, to), done),
        pan: (pixels) => this.#pan(pixels),
        zoom: (factor, x) => this.#zoom(factor, this.#time(x)),
      });
      this.plot.addEventListener("blur", () => this.#point(null));
      new ResizeObserver(() => this.#draw()).observe(this.plot);
    }

    update(data) {
      Object.assign(this.#data, data);
      if (this.#zoomed) this.#zoomed = this.#within(...this.#zoomed);
      this.#draw();
    }

    view(from, to) {
      this.#zoomed = from === undefined ? null : this.#within(from, to);
      this.#cursor = null;
      this.#draw();
      this.onView?.(...this.shown);
    }

    /** [from, to] */
    get shown() {
      return this.#zoomed ?? this.#whole;
    }

    get #whole() {
      const { range, series } = this.#data;
      const ends = range ?? series.flatMap(({ times }) => (times.length ? [times[0], times.at(-1)] : []));
      const [from, to] = ends.length ? [Math.min(...ends), Math.max(...ends)] : [0, 0];
      return from < to ? [from, to] : [from - this.#narrowest / 2, to + this.#narrowest / 2];
    }

    get #narrowest() {
      return this.#data.clock === Nephoscope.rowCounter ? 4 : 60;
    }

    #within(from, to) {
      const [[first, last], length] = [this.#whole, Math.max(to - from, this.#narrowest)];
      if (length >= last - first) return null;
      const start = Math.max(first, Math.min((from + to - length) / 2, last - length));
      return [start, start + length];
    }

    #time(x) {
      const [from, to] = this.shown;
      return from + Math.max(0, Math.min((x - LEFT) / this.width, 1)) * (to - from);
    }

    #pan(pixels) {
      const [from, to] = this.shown;
      const shift = (pixels / this.width) * (to - from);
      this.view(from + shift, to + shift);
    }

    #zoom(factor, about) {
      const [from, to] = this.shown;
      about ??= (from + to) / 2;
      this.view(about + (from - about) * factor, about + (to - about) * factor);
    }

    #select(left, right, done) {
      if (done) return this.view(this.#time(left), this.#time(right));
      this.tip.hidden = true;
      this.marks.replaceChildren(svg("rect", { class: "selection", x: left, width: right - left, y: TOP, height: this.bottom - TOP }));
    }

    #key(event) {
      const step = (by) => {
        const times = (this.#bins[0] ?? []).map((bin) => bin.time);
        const time = times[nearest(times, this.#cursor ?? this.shown[0]) + (this.#cursor === null ? 0 : by)];
        if (time === undefined) return;
        if (time < this.shown[0] || time > this.shown[1]) this.#pan(this.x(time) - LEFT - this.width / 2);
        this.#point(time);
      };
      const action = {
        ArrowLeft: () => step(-1),
        ArrowRight: () => step(1),
        "+": () => this.#zoom(1 / 2, this.#cursor),
        "-": () => this.#zoom(2, this.#cursor),
        Escape: () => this.view(),
        Enter: () => this.#cursor !== null && this.onPick?.(this.#cursor),
      }[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    }

    /** One path of boxes, each a pixel wide at least. Those that touch are merged. */
    #boxes(intervals, name, top, height) {
      const [[from, to], boxes] = [this.shown, []];
      for (const [start, end] of intervals) {
        if (end < from || start > to) continue;
        const left = this.x(Math.max(start, from)), right = Math.max(this.x(Math.min(end, to)), left + 1);
        const last = boxes.at(-1);
        if (last && left >= last[0] && left <= last[1]) last[1] = Math.max(last[1], right);
        else boxes.push([left, right]);
      }
      const d = boxes.map(([left, right]) => `M${left.toFixed(1)} ${top}H${right.toFixed(1)}v${height}H${left.toFixed(1)}z`);
      return svg("path", { class: name, d: d.join("") });
    }

    #curve({ dashed, colour }, index) {
      const runs = [];
      for (const bin of this.#bins[index]) {
        if (bin.joined) runs.at(-1).push(bin);
        else runs.push([bin]);
      }
      const at = (bin, key) => `${this.x(bin.time).toFixed(1)} ${this.y(bin[key]).toFixed(1)}`;
      const along = (run, key) => run.map((bin) => at(bin, key)).join("L");
      const sparse = !dashed && this.#bins[index].length < this.width / 12;
      const dots = runs.flatMap((run) => (sparse || run.length === 1 ? run : []));
      const banded = runs.filter((run) => run.some((bin) => bin.count > 1));
      return svg("g", { class: `series colour-${colour ?? index % 4}` },
        svg("path", { class: "band", d: banded.map((run) => `M${along(run, "low")}L${along([...run].reverse(), "high")}z`).join("") }),
        svg("path", { class: dashed ? "line dashed" : "line", d: runs.map((run) => `M${along(run, "mean")}`).join("") }),
        svg("path", { class: "dots", d: dots.map((bin) => `M${at(bin, "mean")}h0`).join("") }));
    }

    #axes() {
      const below = this.height - AXIS;
      const levels = [0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
        svg("path", { class: "grid", d: `M${LEFT} ${this.y(share)}h${this.width}` }),
        svg("text", { x: LEFT - 5, y: this.y(share) + 4, "text-anchor": "end" }, percent(share)),
      ]);
      const ticks = this.#data.clock.ticks(...this.shown, Math.max(this.width / TICK_PIXELS, 2)).flatMap(({ time, text, under }) => {
        const x = Math.min(this.x(time), LEFT + this.width + RIGHT - 22);
        return [
          svg("path", { class: "grid", d: `M${this.x(time).toFixed(1)} ${TOP}V${below + 4}` }),
          svg("text", { class: "tick", x, y: below + 16, "text-anchor": "middle" }, text),
          under ? svg("text", { x, y: below + 30, "text-anchor": "middle" }, under) : null,
        ];
      });
      return svg("g", {}, levels, ticks);
    }

    #draw() {
      const { clock, series, nights, spans, kinds, limit, now } = this.#data;
      const [box, [from, to]] = [this.plot.getBoundingClientRect(), this.shown];
      if (box.width <= LEFT + RIGHT) return;
      const hasStrip = spans.length > 0;
      [this.width, this.height] = [box.width - LEFT - RIGHT, box.height];
      this.bottom = this.height - AXIS - (hasStrip ? STRIP + 6 : 0);
      this.x = (time) => LEFT + ((time - from) / (to - from)) * this.width;
      this.y = (share) => this.bottom - share * (this.bottom - TOP);
      this.#bins = series.map((each) => Nephoscope.bins(each, from, to, this.width));
      // Nights a few pixels apart are only stripes.
      const shaded = nights.length > 0 && this.x(from + 86400) - LEFT >= 10;
      const clipped = { x: LEFT - 3, width: this.width + 6, height: this.height, viewBox: `${LEFT - 3} 0 ${this.width + 6} ${this.height}` };
      this.plot.replaceChildren(svg("g", {},
        shaded && this.#boxes(nights, "night", TOP, this.bottom - TOP),
        this.#axes(),
        SPAN_KINDS.map((kind) => this.#boxes(
          spans.filter((span) => span.kind === kind).map((span) => [span.from, span.to]), `span ${kind}`, this.bottom + 6, STRIP)),
        limit && svg("path", { class: "limit", d: `M${LEFT} ${this.y(limit.value)}h${this.width}` }),
        now >= from && now <= to && svg("path", { class: "now", d: `M${this.x(now)} ${TOP}V${this.bottom}` }),
        svg("svg", clipped, series.map((each, index) => this.#curve(each, index))),
        this.marks));

      const entry = (name, text) => html("span", {}, html("i", { class: name }), text);
      this.legend.replaceChildren(...[
        ...series.map((each, index) => entry(`stroke colour-${each.colour ?? index % 4}${each.dashed ? " dashed" : ""}`, each.label)),
        this.#bins.some((bins) => bins.some((bin) => bin.count > 1)) && entry("band colour-0", "Middle half, around the mean"),
        limit?.label && entry("stroke dashed limit", limit.label),
        shaded && entry("night", "Night"),
        ...Object.entries(kinds).map(([kind, name]) => entry(`span ${kind}`, name)),
      ].filter(Boolean));
      this.caption.textContent = `${this.#between(from, to, 16)} · ${clock.name}`;
      const [first, last] = this.#whole;
      this.buttons.earlier.disabled = from <= first;
      this.buttons.later.disabled = to >= last;
      this.buttons.out.disabled = this.buttons.all.disabled = !this.#zoomed;
      this.#point(this.#cursor);
    }

    #between(from, to, length = 19) {
      const [start, end] = [from, to].map((time) => this.#data.clock.format(time).slice(0, length));
      if (from === to) return start;
      return `${start} to ${end.length > 11 && start.slice(0, 11) === end.slice(0, 11) ? end.slice(11) : end}`;
    }

    /** Shows the values at `time`, or hides them for null. */
    #point(time) {
      const [from, to] = this.shown;
      this.#cursor = time !== null && time >= from && time <= to && this.x ? time : null;
      this.tip.hidden = this.#cursor === null;
      this.marks.replaceChildren();
      if (this.tip.hidden) return;
      const { clock, series, spans } = this.#data;
      const [x, lines] = [this.x(time), []];
      let heading = null;
      series.forEach((each, index) => {
        const bins = this.#bins[index], bin = bins[nearest(bins.map((one) => one.time), time)];
        if (!bin || Math.abs(this.x(bin.time) - x) > REACH_PIXELS) return;
        const when = this.#between(each.times[bin.first], each.times[bin.last]);
        heading ??= when;
        const mean = bin.count > 1 ? `, the mean of ${bin.count.toLocaleString("en")}` : "";
        lines.push(`${each.label}: ${percent(bin.mean)}${mean}${when === heading ? "" : ` (${when})`}`);
        if (bin.count === 1) lines.push(each.describe?.(bin.first));
        this.marks.append(svg("circle", { class: `dot colour-${each.colour ?? index % 4}`, cx: this.x(bin.time), cy: this.y(bin.mean), r: 4 }));
      });
      // A span that is a pixel wide must still be within a finger's reach.
      const reach = (4 * (to - from)) / this.width;
      const distance = (span) => Math.max(span.from - time, time - span.to, 0);
      const near = spans.filter((span) => distance(span) <= (span.to - span.from < 2 * reach ? reach : 0));
      near.sort((a, b) => distance(a) - distance(b));
      lines.push(...near.slice(0, 3).map((span) => `${span.label} (${this.#between(span.from, span.to, 16)})`));
      this.marks.prepend(svg("path", { class: "cursor", d: `M${x} ${TOP}V${this.height - AXIS}` }));
      this.tip.replaceChildren(html("b", {}, heading ?? clock.format(time)), ...lines.filter(Boolean).map((line) => html("div", {}, line)));
      const [room, size] = [LEFT + this.width + RIGHT, this.tip.offsetWidth];
      this.tip.style.left = `${Math.max(0, Math.min(x > room / 2 ? x - size - 12 : x + 12, room - size))}px`;
    }
  }

  Nephoscope.chart = (element, options) => new Chart(element, options);
}
