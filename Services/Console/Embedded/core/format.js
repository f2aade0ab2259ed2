// Numbers and times as people read them, in the browser's locale and time zone.

const whole = new Intl.NumberFormat();
const cents = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const tiny = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 2 });
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const secondsIn = [["day", 86400], ["hour", 3600], ["minute", 60]];

export const localZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {number} value */
export function number(value) {
  return whole.format(value);
}

/** Such as 1.2M. @param {number} value */
export function compact(value, digits = 1) {
  return value.toLocaleString(undefined, { notation: "compact", maximumFractionDigits: digits });
}

/** A sum or an average, which is often money: whole, or with two decimals. @param {number | bigint} value */
export function amount(value) {
  if (typeof value === "bigint" || Number.isInteger(value)) return whole.format(value);
  return (Math.abs(value) < 0.01 ? tiny : cents).format(value);
}

/** Such as +1.5 or −0.04. @param {number} value */
export function signed(value, digits = Math.abs(value) < 0.1 ? 2 : 1) {
  return value.toLocaleString(undefined, { signDisplay: "exceptZero", maximumFractionDigits: digits }).replace(
    "-",
    "−",
  );
}

/** Such as "1 device" or "2 devices". @param {number} count @param {string} noun */
export function counted(count, noun, plural = `${noun}s`) {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}

/** A percentage, or a dash if the total is zero. @param {number} part @param {number} total */
export function percent(part, total, digits = 1) {
  if (!total) return "–";
  return (part / total).toLocaleString(undefined, { style: "percent", maximumFractionDigits: digits });
}

/** @param {string | number} time @param {string} [timeZone] */
export function dateTime(time, timeZone) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", timeZone });
}

/** Such as "5 minutes ago" or "in 2 hours", and past a month the date. @param {string | number} time */
export function fromNow(time) {
  const seconds = (new Date(time).getTime() - Date.now()) / 1000;
  if (Math.abs(seconds) > 30 * 86400) return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
  const unit = secondsIn.find(([, length]) => Math.abs(seconds) >= length);
  if (!unit) return seconds > 5 ? "in under a minute" : "just now";
  return relative.format(Math.round(seconds / unit[1]), unit[0]);
}

/** Formats a duration in the largest unit that divides it. @param {number} seconds */
export function duration(seconds) {
  const [unit, length] = secondsIn.find(([, length]) => seconds % length === 0) ?? ["second", 1];
  return (seconds / length).toLocaleString("en", { style: "unit", unit, unitDisplay: "long" });
}

/** Formats a measured time in the largest unit that it fills, such as "1.5 hours". @param {number} seconds */
export function roughDuration(seconds) {
  const [unit, length] = secondsIn.find(([, length]) => seconds >= length) ?? ["second", 1];
  return (seconds / length).toLocaleString("en", {
    style: "unit",
    unit,
    unitDisplay: "long",
    maximumFractionDigits: 1,
  });
}

/** The device types as their makers spell them. */
export const platformNames = new Map([
  ["ios", "iOS"],
  ["android", "Android"],
  ["osx", "macOS"],
  ["tvos", "tvOS"],
  ["watchos", "watchOS"],
  ["web", "Web"],
  ["expo", "Expo"],
]);

/** @param {string} type */
export function platform(type) {
  return platformNames.get(type) ?? type;
}

/** Such as "2 iOS · 1 Android", the largest first. @param {Record<string, number>} byDeviceType */
export function platformShares(byDeviceType) {
  const shares = Object.entries(byDeviceType).sort(([, a], [, b]) => b - a);
  return shares.map(([type, count]) => `${number(count)} ${platform(type)}`).join(" · ");
}

/** Text as it is, and anything else as JSON. @param {unknown} value */
export function text(value) {
  return typeof value === "string" ? value : JSON.stringify(value) ?? "";
}

/** The cut never leaves half of a character. @param {string} whole @param {number} maxLength In UTF-16 units. */
export function shortened(whole, maxLength) {
  return whole.length > maxLength ? `${whole.slice(0, maxLength).replace(/[\uD800-\uDBFF]$/, "")}…` : whole;
}

/** Formats a time for a `datetime-local` input, or returns "" if it is invalid. @param {Date} time */
export function wallClock(time) {
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 19) ?? "";
}
