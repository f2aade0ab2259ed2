// Figures over time. The drawing stretches to its box, and the labels are ordinary text, so nothing is measured.

import { amount, compact, signed } from "../core/format.js";
import { h } from "../core/view.js";
import { heightOf, scaleOf } from "./chart-scale.js";

/** @import { Scale } from "./chart-scale.js" */
/** @typedef {"minute" | "hour" | "day" | "week" | "month"} Step */
/** @typedef {[time: string, value: number | null]} Point Null leaves a gap. */
/**
 * @typedef {object} Line
 * @property {string} name
 * @property {Point[]} points
 * @property {[low: number, high: number][]} [band] Each point's interval.
 * @property {boolean} [isEarlier] Whether it is of an earlier period, which draws it grey under the first line.
 */
/**
 * @typedef {object} Chart
 * @property {string} label What it shows. Unique on its page.
 * @property {Line[]} lines All with as many points.
 * @property {Step} step
 * @property {string} [timeZone]
 * @property {boolean} [isLive] Whether the last step is still going on, which draws it dashed.
 * @property {boolean} [isIrregular] Whether the points lie at any times, in place of one at each step.
 * @property {number[]} [extent] Values that the scale must hold, in place of the lines' own.
 */
/** @typedef {{places: number[], scale: Scale}} Frame How far along each point is, from 0 to 100, and the scale. */

const colourCount = 8;
const maxTimeLabels = 7;
/** Only one point is looked at, by pointer or by keyboard. @type {{label: string, index: number} | null} */
let cursor = null;

/** The colour of a chart's line, for a legend. @param {number} index @param {Line} [line] */
export function swatch(index, line) {
  return h("span.swatch", { style: colour(index, line) });
}

/** @param {Line[]} lines */
export function legend(lines) {
  return h("div.legend", {}, lines.map((line, index) => h("span", {}, swatch(index, line), line.name)));
}

/** @param {Chart} chart */
export function timeChart(chart) {
  const { label, lines, extent, isIrregular } = chart;
  const times = lines[0]?.points.map(([time]) => time) ?? [];
  const scale = scaleOf(extent ?? lines.flatMap(({ points }) => points.map(([, value]) => Number(value))));
  const frame = { scale, places: spread(times.map((time, index) => isIrregular ? Date.parse(time) : index)) };
  const index = cursor?.label === label && cursor.index < times.length ? cursor.index : null;
  const plot = h(
    "div.plot",
    {
      tabindex: 0,
      role: "group",
      "aria-label": `${label}. The arrow keys read its points.`,
      ...cursorHandlers(label, frame.places),
    },
    h("div.grid", {}, scale.levels.map((level) => h("i", { class: level === 0 && scale.bottom < 0 && "zero" }))),
    drawing(chart, frame),
    lines.map((line, order) => lonePoints(line).map((lone) => dot(line, order, lone, frame))),
    h("div", { "aria-live": "polite" }, index !== null && reading(chart, index, frame)),
  );
  const levels = scale.levels.map((level) => h("span", {}, lines[0]?.band ? signed(level, 2) : compact(level, 2)));
  return h("div.chart", {}, h("div.scale", { "aria-hidden": true }, levels), plot, timeAxis(chart, times, frame));
}

/** A small line without axes. @param {number[]} counts */
export function sparkline(counts) {
  const top = counts.reduce((maxValue, count) => Math.max(maxValue, count), 1);
  const d = outline(counts, { places: spread([...counts.keys()]), scale: { top, bottom: 0, levels: [] } }) || "M0 100";
  return canvas("sparkline", h("g", {}, h("path.area", { d: `${d}V100H0Z` }), h("path.line", { d })));
}

/** A style that sets `--colour`. @param {number} index @param {Line} [line] */
export function colour(index, line) {
  return { "--colour": line?.isEarlier ? "var(--series-earlier)" : `var(--series-${index % colourCount})` };
}

/** Maps rising numbers onto 0 to 100. @param {number[]} numbers */
function spread(numbers) {
  const length = numbers[numbers.length - 1] - numbers[0];
  return numbers.map((number) => length > 0 ? (number - numbers[0]) / length * 100 : 50);
}

/** @param {number} value @param {number} index @param {Frame} frame */
function corner(value, index, { places, scale }) {
  return `${places[index].toFixed(2)} ${(100 - heightOf(Number(value), scale)).toFixed(2)}`;
}

/** @param {(number | null)[]} values @param {Frame} frame */
function outline(values, frame, from = 0, to = values.length) {
  const commands = values.map((value, index) => {
    const isStart = index === from || values[index - 1] === null;
    return value === null ? "" : `${isStart ? "M" : "L"}${corner(value, index, frame)}`;
  });
  return commands.slice(from, to).join("");
}

/** @param {[number, number][]} band @param {Frame} frame */
function bandOutline(band, frame) {
  const upper = band.map(([, high], index) => corner(high, index, frame));
  const lower = band.map(([low], index) => corner(low, index, frame));
  return `M${[...upper, ...lower.reverse()].join("L")}Z`;
}

/** The points that have no neighbour to draw a line to. @param {Line} line */
function lonePoints({ points }) {
  /** @param {number} index */
  const hasValue = (index) => (points[index]?.[1] ?? null) !== null;
  return [...points.keys()].filter((index) => hasValue(index) && !hasValue(index - 1) && !hasValue(index + 1));
}

/** @param {string} kind @param {import("../core/view.js").Child} content */
function canvas(kind, content) {
  return h("svg", { class: kind, viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true }, content);
}

/** @param {Chart} chart @param {Frame} frame */
function drawing({ lines, isLive }, frame) {
  const isAlone = lines.filter((line) => !line.isEarlier).length === 1;
  const groups = lines.map((line, index) => {
    const values = line.points.map(([, value]) => value);
    const settled = isLive && values.length > 2 ? values.length - 1 : values.length;
    const isFilled = isAlone && index === 0 && !line.band && values.length > 1 && !values.includes(null);
    const zero = (100 - heightOf(0, frame.scale)).toFixed(2);
    return h(
      "g",
      { style: colour(index, line) },
      isFilled && h("path.area", { d: `${outline(values, frame)}V${zero}H0Z` }),
      line.band && h("path.band", { d: bandOutline(line.band, frame) }),
      h("path.line", { d: outline(values, frame, 0, settled) }),
      settled < values.length && h("path.line.unsettled", { d: outline(values, frame, settled - 1) }),
    );
  });
  return canvas("lines", groups.reverse());
}

/** @param {Line} line @param {number} order @param {number} index @param {Frame} frame */
function dot(line, order, index, { places, scale }) {
  const [, value] = line.points[index];
  const place = { left: `${places[index]}%`, bottom: `${heightOf(Number(value), scale)}%` };
  return value !== null && h("i.dot", { style: { ...colour(order, line), ...place } });
}

/** @param {Chart} chart @param {number} index @param {Frame} frame */
function reading(chart, index, frame) {
  const along = frame.places[index];
  const rows = chart.lines.map((line, order) => {
    const [time, value] = line.points[index];
    const name = line.isEarlier ? timeLabel(chart, time, { isFull: true }) : line.name;
    const figure = value === null ? "–" : line.band ? signed(value) : amount(value);
    return [
      h("p", {}, swatch(order, line), h("span.name", {}, name), h("b", {}, figure)),
      line.band && h("p.muted", {}, `Between ${signed(line.band[index][0])} and ${signed(line.band[index][1])}`),
    ];
  });
  const title = h("p.title", {}, timeLabel(chart, chart.lines[0].points[index][0], { isFull: true }));
  return [
    h("i.cursor", { style: { left: `${along}%` } }),
    chart.lines.map((line, order) => dot(line, order, index, frame)),
    h("div.tooltip", { class: along > 50 && "flipped", style: { "--along": `${along}%` } }, title, rows),
  ];
}

/** @param {Chart} chart @param {string[]} times @param {Frame} frame */
function timeAxis(chart, times, { places }) {
  const start = Date.parse(times[0]);
  const length = Date.parse(times.at(-1) ?? "") - start;
  const stride = Math.ceil(times.length / maxTimeLabels);
  const ticks = chart.isIrregular && length > 0
    ? [0, 50, 100].map((along) => ({ along, time: start + length * along / 100 }))
    : times.flatMap((time, index) => index % stride ? [] : { along: places[index], time: Date.parse(time) });
  const labels = ticks.map(({ along, time }) =>
    h(
      "span",
      { style: { "--along": `${along}%` } },
      timeLabel(chart, time, { hasDay: length > 86_400_000, hasSeconds: chart.isIrregular && length < 600_000 }),
    )
  );
  return h("div.times", { "aria-hidden": true }, labels);
}

/** @param {Chart} chart @param {string | number} time @param {{isFull?: boolean, hasDay?: boolean, hasSeconds?: boolean}} detail */
function timeLabel({ step, timeZone }, time, { isFull = false, hasDay = isFull, hasSeconds = false }) {
  /** @param {Intl.DateTimeFormatOptions} format */
  const formatted = (format) => new Date(time).toLocaleString(undefined, { timeZone, ...format });
  if (step === "month") return formatted({ month: isFull ? "long" : "short", year: "numeric" });
  if (step === "week") return (isFull ? "Week of " : "") + formatted({ month: "short", day: "numeric" });
  /** @type {Intl.DateTimeFormatOptions} */
  const format = { weekday: isFull ? "short" : undefined, second: hasSeconds ? "2-digit" : undefined };
  if (step === "day" || hasDay) Object.assign(format, { month: "short", day: "numeric" });
  if (step !== "day") Object.assign(format, { hour: "numeric", minute: hasDay && !isFull ? undefined : "2-digit" });
  return formatted(format);
}

/** @param {string} label @param {number[]} places @returns {import("../core/view.js").Props} */
function cursorHandlers(label, places) {
  const last = places.length - 1;
  /** @param {number} index */
  const lookAt = (index) => cursor = last < 0 ? null : { label, index: Math.min(Math.max(index, 0), last) };
  /** @param {PointerEvent} event @param {HTMLElement} plot */
  const follow = (event, plot) => {
    const { left, width } = plot.getBoundingClientRect();
    const distances = places.map((place) => Math.abs(place - (event.clientX - left) / width * 100));
    lookAt(distances.reduce((nearest, distance, index) => distance < distances[nearest] ? index : nearest, 0));
  };
  return {
    onpointermove: follow,
    onpointerdown: follow,
    onmouseleave: () => cursor = null,
    onblur: () => cursor = null,
    onkeydown: (event) => {
      const index = cursor?.label === label ? cursor.index : last + 1;
      const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: last }[event.key];
      if (target === undefined) return;
      event.preventDefault();
      lookAt(target);
    },
  };
}
