// A chart's vertical scale, which puts each grid line on a round number, and one of them on zero.

/** @typedef {{top: number, bottom: number, levels: number[]}} Scale The levels are the grid lines, from the top. */

const gapCount = 4;
const roundFactors = [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 15, 20];

/** The smallest scale that holds these values. Whole values get whole grid lines. @param {number[]} values */
export function scaleOf(values) {
  const highest = values.reduce((max, value) => Math.max(max, value), 0);
  const lowest = values.reduce((min, value) => Math.min(min, value), 0);
  const isWhole = values.every(Number.isInteger);
  const minGap = Math.max((highest - lowest) / gapCount, isWhole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(minGap));
  /** @param {number} gap */
  const fits = (gap) =>
    Math.ceil(highest / gap) + Math.ceil(-lowest / gap) <= gapCount && (!isWhole || Number.isInteger(gap));
  const gap = roundFactors.map((factor) => factor * power).find(fits) ?? 2 * minGap;
  const gapsAboveZero = gapCount - Math.ceil(-lowest / gap);
  const levels = Array.from({ length: gapCount + 1 }, (_, level) => (gapsAboveZero - level) * gap);
  return { top: levels[0], bottom: levels[gapCount], levels };
}

/** How high a value is, from 0 to 100. One beyond the scale is at its edge. @param {number} value @param {Scale} scale */
export function heightOf(value, { top, bottom }) {
  return Math.min(Math.max((value - bottom) / (top - bottom), 0), 1) * 100;
}
