// Comparing a range with the period before it.

import { compact, number, percent } from "../../core/format.js";
import { h } from "../../core/view.js";
import { icon } from "../../ui/icons.js";

/**
 * The range that starts at `from`, moved back by whole days. It ends at this time of day, so that a part of today is
 * not compared with a whole day.
 * @param {string} from
 * @param {number} days
 * @param {number} grain The end is rounded up to a multiple of so many milliseconds.
 */
export function periodBefore(from, days, grain) {
  /** @param {Date} time */
  const movedBack = (time) => new Date(time.setDate(time.getDate() - days)).toISOString();
  const now = Math.max(Math.ceil(Date.now() / grain) * grain, Date.parse(from) + grain);
  return { from: movedBack(new Date(from)), to: movedBack(new Date(now)) };
}

/**
 * An arrow with the change in percent. From nothing there is no percentage to give.
 * @param {number} now
 * @param {number} before
 * @param {string} period Such as "in the 7 days before".
 * @param {{isMoreBetter?: boolean}} [options] Without that, the change has no colour.
 */
export function change(now, before, period, { isMoreBetter = false } = {}) {
  if (!before) return null;
  const difference = Math.abs(now - before);
  const size = difference >= 10 * before ? `${compact(now / before, 0)}×` : percent(difference, before, 0);
  const isLevel = difference / before < 0.005;
  const direction = now > before ? "up" : "down";
  return h(
    "span.trend",
    {
      class: isLevel || !isMoreBetter ? "neutral" : now > before ? "good" : "bad",
      title: `${number(now)}, against ${number(before)} ${period}`,
    },
    !isLevel && [icon(direction), h("span.unseen", {}, `${direction} `)],
    size,
  );
}
