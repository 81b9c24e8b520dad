// Lag and throughput over time. Lines are drawn in a box of 1000 by 100 that CSS stretches; labels are HTML.

import { h } from "./dom.js";
import { clock, compact, duration, rate } from "./format.js";
import { live } from "./live.js";
import { card, choice } from "./widgets.js";

const gapMs = 10000;
const minuteMs = 60000;
const clockSteps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
const measures = {
  lag_seconds: { title: "Lag", axis: duration, value: duration, least: 0.004 },
  rows_per_second: { title: "Rows per second", axis: compact, value: rate, least: 4 },
};
let minutes = 5;

/** The service's clock sets the end, since the browser's may differ. */
const recent = (/** @type {number} */ spanMs) => {
  const end = live.samples.at(-1)?.time ?? Date.now();
  const samples = live.samples.filter(({ time }) => time >= end - spanMs);
  return { samples, end, x: (/** @type {number} */ time) => 1 - (end - time) / spanMs };
};

/** @typedef {ReturnType<typeof recent>} Span */

/** @type {(span: Span, name: string, measure: Measure) => Series} */
const seriesOf = ({ samples }, name, measure) => ({
  name,
  values: samples.map(({ processes }) => processes[name]?.[measure] ?? null),
});

/** @type {(series: Series[], least: number) => number} */
const peakOf = (series, least) => Math.max(least, ...series.map(({ values }) => Math.max(...values.map(Number))));

// A round distance between grid lines.
/** @type {(least: number, measure: Measure) => number} */
const stepOf = (least, measure) => {
  const power = 10 ** Math.floor(Math.log10(least));
  const decimal = [1, 2, 5, 10].map((factor) => factor * power);
  const steps = measure === "lag_seconds" && least > 10 ? clockSteps : decimal;
  return steps.find((step) => step >= least) ?? Math.ceil(least / 86400) * 86400;
};

// The line breaks where samples are missing.
/** @type {(span: Span, series: Series, top: number) => Child} */
const curve = ({ samples, x }, { values }, top) => {
  /** @type {string[][][]} */
  const runs = [];
  values.forEach((value, place) => {
    if (value === null) return;
    const { time } = samples[place];
    if (place === 0 || values[place - 1] === null || time - samples[place - 1].time > gapMs) runs.push([]);
    runs.at(-1)?.push([(1000 * x(time)).toFixed(1), (100 - (100 * value) / top).toFixed(1)]);
  });
  return h(
    "svg",
    { viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": true },
    h("path.area", { d: runs.map((run) => `M${run.join("L")}V100H${run[0][0]}z`).join("") }),
    h("path.line", { d: runs.map((run) => `M${run.join("L")}h0`).join("") }),
  );
};

// Five minutes of a process's throughput.
/** @type {(name: string) => View} */
export const sparkline = (name) => {
  const span = recent(5 * minuteMs);
  const series = seriesOf(span, name, "rows_per_second");
  return h(
    ".sparkline.series-0",
    { title: "Rows per second in the last 5 minutes" },
    curve(span, series, peakOf([series], 1)),
  );
};

const percent = (/** @type {number} */ fraction) => `${(100 * fraction).toFixed(2)}%`;

/** Both charts, which share the time that is pointed at. */
export const chartPair = () => {
  /** @type {number | null} As a fraction of the width, so that it stays under the pointer as time passes. */
  let pointer = null;
  const point = (/** @type {number | null} */ fraction) => {
    pointer = fraction === null ? null : Math.min(1, Math.max(0, fraction));
  };
  /** @type {Props} */
  const pointing = {
    onpointermove: ({ clientX, currentTarget }) => {
      const { left, width } = currentTarget.getBoundingClientRect();
      point((clientX - left) / width);
    },
    onpointerleave: () => point(null),
    onblur: () => point(null),
    onkeydown: ({ key }) => {
      if (key === "ArrowLeft" || key === "ArrowRight") point((pointer ?? 1) + (key === "ArrowLeft" ? -0.02 : 0.02));
    },
  };

  /** @type {(processes: Process[], measure: Measure, span: Span, tools: Child) => View} */
  const chart = (processes, measure, span, tools) => {
    const { title, axis, value, least } = measures[measure];
    const { samples, end, x } = span;
    const series = processes
      .map((process, place) => ({ ...seriesOf(span, process.name, measure), process, color: `series-${place % 4}` }))
      .filter(({ process }) => measure === "lag_seconds" || process.kind !== "path");
    const peak = peakOf(series, least);
    const step = stepOf(peak / 4, measure);
    const levels = Array.from({ length: Math.ceil(peak / step) + 1 }, (_, level) => level * step);
    const top = levels[levels.length - 1];
    const tickMs = (minutes / (minutes === 60 ? 6 : 5)) * minuteMs;
    const ticks = [0, 1, 2, 3, 4, 5].map((back) => (Math.floor(end / tickMs) - back) * tickMs);
    const pointed = pointer === null ? 0 : end - (1 - pointer) * minutes * minuteMs;
    const at = samples.findIndex(({ time }) => time >= pointed - 1000 && time < pointed + gapMs);
    /** @type {(each: (typeof series)[0], figure: number | null) => View} */
    const entry = ({ name, color }, figure) => h(`span.entry.${color}`, name, h("strong", value(figure)));

    const plot = h(
      ".plot",
      {
        ...pointing,
        tabindex: 0,
        role: "group",
        "aria-label": `${title}. Arrow keys show values.`,
        test: `chart-${measure}`,
      },
      levels.map((level) => h(".level", { style: { bottom: percent(level / top) } }, h("span", axis(level)))),
      ticks.map(
        (time) =>
          x(time) > 0.03 &&
          x(time) < 0.97 &&
          h("span.tick", { style: { left: percent(x(time)) } }, clock(time).slice(0, 5)),
      ),
      series.map((each) => h(`.curve.${each.color}`, curve(span, each, top))),
      samples.length < 2 && h("p.muted", "Collecting samples…"),
      at >= 0 &&
        h(
          `.cursor.${x(samples[at].time) > 0.5 ? "late" : ""}`,
          { style: { left: percent(x(samples[at].time)) } },
          h(
            ".tip",
            { role: "status", test: "chart-tip" },
            clock(samples[at].time),
            series.map((each) => entry(each, each.values[at])),
          ),
        ),
    );
    return card(
      title,
      tools,
      plot,
      h(
        ".legend",
        series.map((each) => entry(each, each.process[measure])),
      ),
    );
  };

  return (/** @type {Process[]} */ processes) => {
    const span = recent(minutes * minuteMs);
    const choose = (/** @type {number} */ chosen) => {
      minutes = chosen;
    };
    const range = choice(
      [
        [5, "5 min"],
        [15, "15 min"],
        [60, "1 h"],
      ],
      minutes,
      choose,
      "range",
    );
    const countsRows = processes.some(({ kind }) => kind !== "path");
    return h(
      ".pair",
      chart(processes, "lag_seconds", span, !countsRows && range),
      countsRows && chart(processes, "rows_per_second", span, range),
    );
  };
};
