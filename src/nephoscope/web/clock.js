// Clocks, and the ticks of a time axis. An instant is seconds since 1970 in UTC; a wall time is
// what a clock shows, counted in the same way. The reader's own zone never comes into it unasked.
"use strict";
{
  const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
  const MONTH = 30.4375 * DAY;
  const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
  const TICK_STEPS = [
    ...[1, 5, 15, 30], ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
    ...[1, 2, 3, 6, 12].map((count) => count * HOUR), ...[1, 2, 4, 7, 14].map((count) => count * DAY),
    ...[1, 2, 3, 6, 12, 24, 60, 120, 600, 6000].map((count) => count * MONTH),
  ];

  /** How many of the rising `values` are at or below `value`. */
  Nephoscope.countUpTo = (values, value) => {
    let [low, high] = [0, values.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (values[middle] <= value) low = middle + 1;
      else high = middle;
    }
    return low;
  };

  /** The index of the one of the rising `values` that is nearest to `value`; -1 if there is none. */
  Nephoscope.nearest = (values, value) => {
    const after = Nephoscope.countUpTo(values, value);
    if (after === values.length) return after - 1;
    return after > 0 && value - values[after - 1] <= values[after] - value ? after - 1 : after;
  };

  function offsetsOf(zone) {
    if (typeof zone === "number") return () => zone;
    if (typeof zone === "object") {
      return (time) => zone.offsets[Math.max(Nephoscope.countUpTo(zone.from, time) - 1, 0)];
    }
    const format = new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
    return (time) => {
      const [, sign, hours, minutes] = format.format(time * 1000).match(/GMT(?:(.)(\d\d):(\d\d))?/);
      return sign ? (sign === "+" ? 1 : -1) * (hours * HOUR + minutes * MINUTE) : 0;
    };
  }

  const written = (wall) => new Date(wall * 1000).toISOString().slice(0, 19).replace("T", " ");

  function* roundWallTimes(from, to, step) {
    if (step < MONTH) {
      const origin = step >= 7 * DAY ? 4 * DAY : 0; // a Monday
      for (let wall = Math.ceil((from - origin) / step) * step + origin; wall <= to; wall += step) yield wall;
      return;
    }
    const [months, start] = [Math.round(step / MONTH), new Date(from * 1000)];
    let month = Math.floor((start.getUTCFullYear() * 12 + start.getUTCMonth()) / months) * months;
    for (let wall; (wall = Date.UTC(Math.floor(month / 12), month % 12) / 1000) <= to; month += months) yield wall;
  }

  /** A tick's own text, and the larger unit that goes under it wherever that changes. */
  function tickTexts(wall, step) {
    const date = new Date(wall * 1000);
    const [year, month] = [String(date.getUTCFullYear()), MONTHS[date.getUTCMonth()]];
    const day = `${date.getUTCDate()} ${month}`;
    if (step < DAY) return [written(wall).slice(11, step < MINUTE ? 19 : 16), day];
    if (step < MONTH) return [day, year];
    return step < 12 * MONTH ? [month, year] : [year, ""];
  }

  /**
   * `zone` is an IANA name, or seconds east of UTC, or { from, offsets }: rising instants, and the
   * offset that holds from each. For times that are already a camera's wall times, give 0.
   */
  Nephoscope.clock = (zone = "UTC", name = String(zone)) => {
    const offset = offsetsOf(zone);
    const wall = (time) => time + offset(time);
    return {
      name,
      wall,
      instant: (shown) => shown - offset(shown - offset(shown)),
      /** "2024-06-01 14:05:00" */
      format: (time) => written(wall(time)),
      /** "1 Jun 14:05" */
      brief: (time) => tickTexts(wall(time), MINUTE).reverse().join(" "),
      /** At most about `count` of { time, text, under }, at round wall times. */
      ticks(from, to, count) {
        const step = TICK_STEPS.find((each) => (to - from) / each <= count) ?? TICK_STEPS.at(-1);
        const ticks = [];
        // Under each offset in turn, so that a repeated hour is ticked twice and a skipped one never.
        for (const shift of new Set([0, 1, 2, 3, 4].map((part) => offset(from + (part * (to - from)) / 4)))) {
          for (const shown of roundWallTimes(from + shift, to + shift, step)) {
            const time = shown - shift;
            if (time >= from && offset(time) === shift) ticks.push({ time, texts: tickTexts(shown, step) });
          }
        }
        return ticks.sort((a, b) => a.time - b.time).map(({ time, texts: [text, under] }, index) =>
          ({ time, text, under: under === ticks[index - 1]?.texts[1] ? "" : under }));
      },
    };
  };

  /** For an axis that counts rows instead of seconds. */
  Nephoscope.rowCounter = {
    name: "row number",
    format: (row) => `Row ${Math.round(row)}`,
    ticks(from, to, count) {
      const power = 10 ** Math.max(Math.floor(Math.log10((to - from) / count)), 0);
      const step = [1, 2, 5, 10].find((each) => (to - from) / (each * power) <= count) * power;
      const ticks = [];
      for (let time = Math.ceil(from / step) * step; time <= to; time += step) ticks.push({ time, text: String(time) });
      return ticks;
    },
  };

  /** "96 d 4 h", "3 h 5 min", "45 s" */
  Nephoscope.duration = (seconds) => {
    const [large, small, largeName, smallName] =
      seconds >= 2 * DAY ? [DAY, HOUR, "d", "h"] : seconds >= HOUR ? [HOUR, MINUTE, "h", "min"] : [MINUTE, 1, "min", "s"];
    const rounded = Math.round(seconds / small) * small;
    const parts = [[Math.floor(rounded / large), largeName], [(rounded % large) / small, smallName]];
    return parts.filter(([count]) => count).map((part) => part.join(" ")).join(" ") || "0 s";
  };
}
