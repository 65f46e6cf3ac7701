// Boils a series down to what a chart has room for.
"use strict";
{
  const LEVELS = 200;
  // Bins are this many pixels wide: wider for crowds, whose mean would otherwise zigzag into a block.
  const [NARROW, WIDE, CROWD_PER_PIXEL] = [3, 7, 12];
  const [HOUR, DAY] = [3600, 86400];
  const WIDTHS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 300, 600, 900, 1200, 1800, ...[1, 2, 3, 4, 6, 12].map((n) => n * HOUR)];

  function quantile(weightAtLevel, weight) {
    let level = 0;
    for (let sum = weightAtLevel[0]; sum < weight && level < LEVELS; ) sum += weightAtLevel[++level];
    return level / LEVELS;
  }

  /**
   * The bins of `series` from `from` to `to` and one point beyond, across `pixels`. Each is
   * { time, first, last, count, mean, low, high, joined }: `first` and `last` are indices, `low`
   * and `high` hold the middle half, and `joined` says that a line may come from the bin before.
   */
  Nephoscope.bins = ({ times, values, weights, breaks, maxStep = Infinity }, from, to, pixels) => {
    const start = Math.max(Nephoscope.countUpTo(times, from) - 2, 0);
    const stop = Math.min(Nephoscope.countUpTo(times, to) + 1, times.length);
    const least = ((to - from) / pixels) * (stop - start > CROWD_PER_PIXEL * pixels ? WIDE : NARROW);
    const width = least < 1 ? least : WIDTHS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
    const [bins, weightAtLevel] = [[], new Float64Array(LEVELS + 1)];
    let [bin, slot, broken] = [null, NaN, true];

    function close() {
      if (!bin) return;
      bin.mean /= bin.weight;
      bin.time = (times[bin.first] + times[bin.last]) / 2;
      [bin.low, bin.high] = [0.25, 0.75].map((share) =>
        bin.count > 1 ? quantile(weightAtLevel, share * bin.weight) : bin.mean);
      weightAtLevel.fill(0);
      bins.push(bin);
    }

    for (let index = start; index < stop; index++) {
      const time = times[index], value = values[index] ?? NaN;
      if (Number.isNaN(value) || breaks?.[index] || time - times[index - 1] > maxStep) broken = true;
      if (Number.isNaN(value)) continue;
      if (Math.floor(time / width) !== slot) {
        close();
        // Among crowded points, a break narrower than a bin would only shred the line.
        const joined = Boolean(bin) && (!broken || (bin.count > 1 && time - times[bin.last] < width));
        bin = { first: index, last: index, count: 0, mean: 0, weight: 0, joined };
        slot = Math.floor(time / width);
      }
      const weight = weights ? weights[index] + 1e-9 : 1;
      bin.last = index;
      bin.count++;
      bin.mean += value * weight;
      bin.weight += weight;
      weightAtLevel[Math.round(value * LEVELS)] += weight;
      broken = false;
    }
    close();
    return bins;
  };
}
