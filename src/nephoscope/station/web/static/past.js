// The chart of cover, with nights and verdicts, and the same verdicts as a list.
import { ask, find, repeat, write } from "./ask.js";

const { html, duration } = Nephoscope;
const REFRESH_MS = 20000;
const LISTED = 200;
const KINDS = { safe: "good", settling: "warn", stopped: "none" };
const clock = Nephoscope.clock(Intl.DateTimeFormat().resolvedOptions().timeZone);

function spansOf({ verdicts }, end) {
  return verdicts.map(([from, kind, reason], index) => ({
    from,
    to: verdicts[index + 1]?.[0] ?? end,
    kind: KINDS[kind] ?? "bad",
    label: kind === "safe" ? "Safe" : `Unsafe: ${kind === "settling" ? "clear, and settling" : reason}`,
  }));
}

function listChanges(spans) {
  find("#changes table").replaceChildren(...spans.slice(-LISTED).reverse().map(({ from, to, kind, label }) =>
    html("tr", { class: `span ${kind}` },
      html("td", {}, clock.brief(from)), html("td", {}, duration(to - from)), html("td", {}, label))));
}

function outlookSeries(outlook) {
  const line = (label, column, colour) => ({
    label, colour, dashed: true, times: outlook.map(([time]) => time), values: outlook.map((point) => point[column]),
  });
  return [line("Cover to come", 1, 0), line("Chance of sun", 2, 1)].filter(({ values }) => values.slice(1).some((value) => value !== null));
}

/** `news()` changes whenever the chart may have, and is undefined until the station has answered. */
export function followHistory(news) {
  const period = find("#history select");
  let [zoom, drawn, drawnAt, turn, chosen] = [null, undefined, -Infinity, 0, false];
  const chart = Nephoscope.chart(find("#chart"), {
    onView(from, to) {
      [zoom, drawn] = [[from, to], undefined];
    },
  });
  const between = (from, to) => ask(`api/chart?hours=${Math.max(to - from, 1) / 3600}&end=${to}`, 20);

  async function refresh() {
    const [mine, wanted] = [++turn, zoom];
    let whole = await ask(`api/chart?hours=${Number(period.value) || 1}`, 20);
    const { now, extent: [first, last] } = whole;
    let range = [now - 3600 * period.value, now];
    if (period.value === "all") {
      range = [Math.max(Math.min(first ?? now, now - 3600), 0), Math.max(last ?? now, now)];
      whole = await between(...range);
    }
    const ahead = whole.outlook.at(-1)?.[0] ?? -Infinity;
    // Beside a whole day, a few minutes would be too narrow to see.
    if (ahead > now && !chosen) {
      [chosen, period.value] = [true, "1"];
      return refresh();
    }
    range[1] = Math.max(range[1], Math.min(ahead, range[1] + 3600));
    const zoomed = wanted && wanted[1] - wanted[0] < 0.9 * (range[1] - range[0]);
    const near = zoomed ? await between(Math.max(wanted[0], 0), wanted[1]) : whole;
    if (mine !== turn) return;
    // The coarse points stay on either side, so that panning shows something at once.
    const outside = (list, side) => (zoomed ? list.filter(([time]) => (side ? time > wanted[1] : time < wanted[0])) : []);
    const points = [...outside(whole.points, 0), ...near.points, ...outside(whole.points, 1)];
    const earlier = outside(whole.verdicts, 0).filter(([time]) => time < (near.verdicts[0]?.[0] ?? Infinity));
    const spans = spansOf({ verdicts: [...earlier, ...near.verdicts, ...outside(whole.verdicts, 1)] }, now);
    chart.update({
      range, clock, spans, now: ahead > now ? now : undefined,
      nights: near.nights.length > whole.nights.length ? near.nights : whole.nights,
      series: [{ label: "Cover", times: points.map(([time]) => time), values: points.map(([, cover]) => cover), maxStep: near.gap_seconds }, ...outlookSeries(whole.outlook)],
      limit: { value: whole.max_cover, label: "Limit" },
      kinds: { good: "Safe", warn: "Settling", bad: "Unsafe", none: "Not running" },
    });
    const [from, to] = zoomed ? wanted : range;
    listChanges(spans.filter((span) => span.to >= from && span.from <= to));
    const elsewhere = first !== null && !whole.points.length;
    write(find("#chart-note"), elsewhere ? `No frame was taken in this period. The last is of ${clock.format(last)}: choose Everything.` : "");
  }

  period.onchange = () => {
    chart.view();
    chosen = true;
    [zoom, drawn] = [null, undefined];
  };
  repeat(async () => {
    const now = news();
    if (!now || (now === drawn && performance.now() - drawnAt < REFRESH_MS)) return;
    [drawn, drawnAt] = [now, performance.now()];
    await refresh();
  }, () => {
    drawn = undefined;
    write(find("#chart-note"), "The chart is not up to date: the station didn't answer. Trying again.");
  });
}
