// The difference between two groups' rates, with its interval: what may be said of it, and how it is drawn.

import { signed } from "../core/format.js";
import { h } from "../core/view.js";

/** @typedef {{points: number, low: number, high: number}} Interval In percentage points. */

const maxDigits = 4;

/** With few devices, an interval reaches past what two rates can differ by. @param {Interval} interval */
export function bounded({ points, low, high }) {
  return { points, low: Math.max(low, -100), high: Math.min(high, 100) };
}

/**
 * The bounds as they are put in words. They are rounded outward, so that they claim no more than the interval, and keep
 * enough digits that a bound which clears zero is seen to.
 * @param {Interval} interval
 */
function roundedBounds(interval) {
  const { low, high } = bounded(interval);
  const margin = low > 0 ? low : high < 0 ? -high : high - low;
  const factor = 10 ** ([1, 2, 3].find((digits) => margin >= 10 ** -digits) ?? maxDigits);
  return [Math.floor(low * factor) / factor, Math.ceil(high * factor) / factor];
}

/** Such as "from +1.2 to +4.5". @param {Interval} interval */
export function rangeText(interval) {
  const [low, high] = roundedBounds(interval);
  return `from ${signed(low, maxDigits)} to ${signed(high, maxDigits)}`;
}

/** Such as "between 1.2 and 4.5 more" or "between 2 fewer and 3 more". @param {Interval} interval */
export function moreOrFewer(interval) {
  const bounds = roundedBounds(interval);
  const [low, high] = bounds.map((bound) =>
    Math.abs(bound).toLocaleString(undefined, { maximumFractionDigits: maxDigits })
  );
  if (bounds[0] >= 0) return `between ${low} and ${high} more`;
  return bounds[1] <= 0 ? `between ${high} and ${low} fewer` : `between ${low} fewer and ${high} more`;
}

/**
 * An interval on a scale with zero in the middle.
 * @param {Interval} interval
 * @param {{description: string, tone: import("./layout.js").Tone, below: string, above: string}} options `below` and
 *   `above` say what each side of zero means.
 */
export function intervalBar(interval, { description, tone, below, above }) {
  const { points, low, high } = bounded(interval);
  const reach = Math.max(Math.abs(low), Math.abs(high), 0.1) * 1.25;
  /** @param {number} value */
  const x = (value) => `${50 + value / reach * 50}%`;
  const drawing = h(
    "svg.interval",
    { role: "img", "aria-label": description, class: tone },
    h("line.axis", { x1: 0, x2: "100%", y1: 36, y2: 36 }),
    h("line.zero", { x1: "50%", x2: "50%", y1: 22, y2: 54 }),
    h("line.span", { x1: x(low), x2: x(high), y1: 36, y2: 36 }),
    h("circle", { cx: x(points), cy: 36, r: 6 }),
    h("text.estimate", { x: x(points), y: 15, "text-anchor": "middle" }, signed(points)),
    h("text", { x: 0, y: 70 }, `← ${below}`),
    h("text", { x: "50%", y: 70, "text-anchor": "middle" }, "0"),
    h("text", { x: "100%", y: 70, "text-anchor": "end" }, `${above} →`),
  );
  return [drawing, h("p.hint", {}, description, " That holds however often you look.")];
}
