// Formats and parses times. A time is a number of microseconds since 1970, and is shown in UTC.

/** @import {Range} from "./types.js" */

export const SECOND = 1e6;
const DAY = 86400 * SECOND;
/** The distances between two ticks of the axis to choose from. */
const STEPS = [0.001, 0.01, 0.1, 1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 10800, 21600, 43200]
  .map((seconds) => seconds * SECOND)
  .concat([1, 2, 7, 14, 30, 90, 365, 3650].map((days) => days * DAY));

/** @param {number} time @returns {string} */
export function toIso(time) {
  const seconds = Math.floor(time / SECOND);
  const fraction = String(time - seconds * SECOND)
    .padStart(6, "0")
    .replace(/0+$/, "");
  return `${new Date(seconds * 1000).toISOString().slice(0, 19)}${fraction && `.${fraction}`}Z`;
}

/**
 * Reads a time in the form of `toIso` or of `formatTime`. The seconds may be left out.
 * @param {string} text
 * @returns {number | undefined}
 */
export function parseTime(text) {
  const form = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d)?)(?:\.(\d{1,6}))?Z?$/;
  const [, day, clock, fraction = ""] = form.exec(text.trim()) ?? [];
  const time = Date.parse(`${day}T${clock}Z`) * 1000 + Number(fraction.padEnd(6, "0"));
  return Number.isSafeInteger(time) ? time : undefined;
}

/** @param {number} time @returns {string} */
export function formatTime(time) {
  return toIso(time).slice(0, 19).replace("T", " ");
}

/**
 * Leaves out the date if it is that of `reference`.
 * @param {number} time
 * @param {number} reference
 * @returns {string}
 */
export function formatShortTime(time, reference) {
  return formatTime(time).slice(Math.floor(time / DAY) === Math.floor(reference / DAY) ? 11 : 0);
}

/** @param {number} span @returns {string} */
export function formatDuration(span) {
  const seconds = Math.max(Math.round(span / SECOND), 0);
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}m`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86400)}d`;
}

/**
 * Returns the time and the label of each tick of the axis.
 * @param {Range} range
 * @param {number} maxTicks
 * @returns {[number, string][]}
 */
export function ticks([from, to], maxTicks) {
  const step = STEPS.find((candidate) => (to - from) / candidate <= maxTicks) ?? to - from;
  /** @type {[number, string][]} */
  const all = [];
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
    const text = toIso(time).slice(0, -1);
    const clock = text.slice(11, step < SECOND ? 23 : step < 60 * SECOND ? 19 : 16);
    all.push([time, time % DAY === 0 ? text.slice(0, 10) : clock]);
  }
  return all;
}
