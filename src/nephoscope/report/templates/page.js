// Brings each camera's part of the page to life, when it is first shown.
"use strict";
{
  const { html, percent, nearest, duration } = Nephoscope;
  const DAY = 86400;
  const COVER_PARTS = 10000;
  const SPANS = { gap: ["none", "Gap"], no_sky: ["warn", "No sky"], unreadable: ["bad", "Unreadable"] };
  const THUMBNAIL_PIXELS = 112;
  const parts = new Map();
  let clockKey = "camera";

  async function unpack(text, Type = Uint8Array) {
    const letters = atob(text), bytes = new Uint8Array(letters.length);
    for (let index = 0; index < bytes.length; index++) bytes[index] = letters.charCodeAt(index);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Type(await new Response(stream).arrayBuffer());
  }

  const unpackCovers = async (text) =>
    new Float32Array(await unpack(text, Uint16Array)).map((parts) => (parts > COVER_PARTS ? NaN : parts / COVER_PARTS));

  async function unpackPairs(text) {
    const ends = await unpack(text, Float64Array);
    return Array.from({ length: ends.length / 2 }, (_, index) => [ends[2 * index], ends[2 * index + 1]]);
  }

  const stored = (name, element) => JSON.parse(document.getElementById(`${name}-${element.dataset.part}`).textContent);
  const secondsOf = (text) => Date.parse(/T.{8}$/.test(text) ? `${text}Z` : text) / 1000;

  class Part {
    constructor(element) {
      this.element = element;
      this.data = stored("data", element);
      this.pictures = stored("pictures", element);
      this.find = (selector) => element.querySelector(selector);
    }

    async start() {
      const { data, element, find } = this;
      const times = (this.times = await unpack(data.steps, Float64Array));
      for (let index = 1; index < times.length; index++) times[index] += times[index - 1];
      this.covers = await unpackCovers(data.covers);
      this.skies = await unpack(data.skies, Int16Array);
      this.pictureTimes = this.pictures.map(({ place }) => times[place]);
      const [spans, kinds] = [[], {}];
      this.range = [times[0], times.at(-1)];
      for (const [name, [kind, title]] of Object.entries(SPANS)) {
        for (const [from, to] of await unpackPairs(data.spans[name])) {
          spans.push({ from, to, kind, label: data.dated ? `${title} for ${duration(to - from)}` : title });
          kinds[kind] = title;
          this.range = [Math.min(this.range[0], from), Math.max(this.range[1], to)];
        }
      }
      this.chart = Nephoscope.chart(find(".cover"), { onPick: (time) => this.pick(time), onView: () => this.drawThumbnails() });
      this.chart.update({
        range: this.range, spans, kinds, clock: this.clock,
        nights: data.dated ? await unpackPairs(data.spans.night) : [],
        series: [{
          label: "Cloud cover", times, values: this.covers, describe: (index) => this.sky(index),
          weights: await unpack(data.weights, Float32Array), breaks: await unpack(data.breaks),
        }],
      });
      for (const link of element.querySelectorAll("td > a")) link.href = "#";
      Nephoscope.colourSkies(element, data.skyNames);
      element.addEventListener("click", (event) => this.click(event));
      find(".day")?.addEventListener("change", (event) => this.typed(event.target.value));
      find(".clock")?.addEventListener("change", (event) => {
        clockKey = event.target.value;
        this.refresh();
      });
      for (const layer of element.querySelectorAll(".layer")) layer.addEventListener("change", () => this.drawMaps());
      return this;
    }

    get clockKey() {
      return this.find(".clock") ? clockKey : "camera";
    }

    get cameraClock() {
      return Nephoscope.clock(this.data.zone, this.data.clock);
    }

    get clock() {
      if (!this.data.dated) return Nephoscope.rowCounter;
      return this.clockKey === "utc" ? Nephoscope.clock(0, "UTC") : this.cameraClock;
    }

    sky(place) {
      return this.data.skyNames[this.skies[place]]?.replace("no_sky", "no sky");
    }

    caption(place) {
      return Number.isNaN(this.covers[place]) ? this.sky(place) ?? "" : `${percent(this.covers[place])} cloud`;
    }

    async refresh() {
      for (const each of this.element.querySelectorAll("[data-camera]")) each.textContent = each.dataset[this.clockKey];
      if (this.find(".clock")) this.find(".clock").value = clockKey;
      if (this.data.dated) {
        const [min, max] = this.range.map((time) => this.clock.format(time).slice(0, 10));
        Object.assign(this.find(".day"), { min, max });
      }
      this.chart.update({ clock: this.clock });
      this.drawThumbnails();
      await this.drawMaps();
    }

    async drawMaps() {
      const map = this.data.maps[this.clockKey];
      if (!map) return;
      const hours = { hours: await unpack(map.hours, Int32Array), covers: await unpackCovers(map.covers), skies: await unpack(map.skies, Uint16Array) };
      Nephoscope.drawMaps(this.find(".maps"), hours, this.data.skyNames, this.find(".layer:checked").value, (midnight) =>
        this.reveal(this.clock.instant(midnight), this.clock.instant(midnight + DAY)));
    }

    drawThumbnails() {
      const [[from, to], holder] = [this.chart.shown, this.find(".thumbnails")];
      const [first, stop] = [from - 1e-3, to].map((time) => Nephoscope.countUpTo(this.pictureTimes, time));
      const count = Math.min(stop - first, Math.floor((holder.clientWidth + 8) / THUMBNAIL_PIXELS));
      holder.replaceChildren(...Array.from({ length: count }, (_, turn) => {
        const index = first + Math.floor(((turn + 0.5) * (stop - first)) / count);
        const { plain, tint, place } = this.pictures[index];
        const when = this.clock.format(this.times[place]).slice(0, 16);
        return html("button", { type: "button", click: () => this.open(index) },
          Nephoscope.picture(plain, tint, "Open the frame of"), html("div", {}, when), html("div", {}, this.caption(place)));
      }));
    }

    /** What the viewer says of any row. */
    about(place, more = []) {
      const cover = Number.isNaN(this.covers[place]) ? "" : percent(this.covers[place]);
      const facts = [["Cloud cover", cover], ["Sky", this.sky(place)], ["Clock", this.data.dated && this.clock.name]];
      return { title: this.clock.format(this.times[place]), facts: [...facts.filter(([, value]) => value), ...more] };
    }

    open(index, note) {
      const { plain, tint, place, row } = this.pictures[index];
      const step = (by) => this.pictures[index + by] && (() => this.open(index + by));
      Nephoscope.viewer.show({ ...this.about(place, row), plain, tint, note, previous: step(-1), next: step(1) });
    }

    pick(time) {
      const [place, index] = [nearest(this.times, time), nearest(this.pictureTimes, time)];
      if (index < 0) return Nephoscope.viewer.show({ ...this.about(place), note: this.find(".album").textContent });
      const apart = this.pictureTimes[index] - this.times[place];
      const distance = `${this.data.dated ? `${duration(Math.abs(apart))} ` : ""}${apart < 0 ? "before" : "after"}`;
      const chosen = `${this.clock.format(this.times[place])}, ${this.caption(place)}`;
      this.open(index, apart ? `The nearest picture that this page holds, ${distance} the frame that you chose (${chosen}).` : "");
    }

    view(from, to) {
      this.find(".day-note").hidden = true;
      this.chart.view(Math.max(from, this.range[0]), Math.min(to, this.range[1]));
    }

    reveal(from, to) {
      this.view(from, to);
      this.find(".cover").closest("section").scrollIntoView();
    }

    typed(date) {
      const { min, max } = this.find(".day");
      if (!date || date < "1000") return; // the year is still being typed
      if (date >= min && date <= max) return this.view(...[0, DAY].map((later) => this.clock.instant(secondsOf(date) + later)));
      Object.assign(this.find(".day-note"), { hidden: false, textContent: `There are no rows on ${date}: they run from ${min} to ${max}.` });
    }

    click(event) {
      const { csv, month, night, from, to } = event.target.dataset;
      const onCameraClock = (...walls) => this.reveal(...walls.map(this.cameraClock.instant));
      if (csv) return this.download(csv);
      if (month || night || from) event.preventDefault();
      if (month) onCameraClock(secondsOf(month), Date.UTC(...month.split("-")) / 1000);
      if (night) onCameraClock(secondsOf(night) + this.data.noon, secondsOf(night) + this.data.noon + DAY);
      if (from) {
        const margin = Math.max((secondsOf(to) - secondsOf(from)) / 4, 600);
        this.reveal(secondsOf(from) - margin, secondsOf(to) + margin);
      }
    }

    async download(table) {
      const href = URL.createObjectURL(new Blob([await unpack(this.data.files[table])], { type: "text/csv" }));
      html("a", { href, download: `${[this.element.dataset.name, table].filter(Boolean).join("-")}.csv` }).click();
    }
  }

  async function showChosen() {
    const chosen = document.querySelector("[name=camera]:checked")?.value ?? "0";
    for (const each of document.querySelectorAll("article")) each.hidden = each.dataset.part !== chosen;
    const element = document.querySelector("article:not([hidden])");
    if (!parts.has(chosen)) parts.set(chosen, new Part(element).start());
    await (await parts.get(chosen)).refresh();
    element.dataset.ready = "";
  }

  document.getElementById("cameras")?.addEventListener("change", showChosen);
  document.getElementById("theme").addEventListener("change", (event) => {
    document.documentElement.style.colorScheme = event.target.value;
  });
  showChosen();
}
