// Figures as people read them, spelled as in the text report.
import { percentOf } from './selection.js';

/** @typedef {import('./profile.js').Tally} Tally */
/** @typedef {import('./selection.js').SampleSelection} SampleSelection */

const MILLION = 1e6;
const MINUTE = 60000;
const HOUR = 60 * MINUTE;

/**
 * Like printf, and unlike toFixed(), it rounds an exact half to the even digit.
 * @param {number} number
 * @param {number} digits
 */
function fixed(number, digits) {
  const isHalf = Math.abs(number * 2 ** (digits + 1)) % 2 === 1;
  const scale = 10 ** digits;
  return (isHalf ? 2 * Math.round(number * scale / 2) / scale : number).toFixed(digits);
}

/** @param {number} percent */
export function formatPercent(percent) {
  return `${fixed(percent, 2)}%`;
}

/** @param {number} bytes */
function formatSize(bytes) {
  let size = bytes / 1024, prefix = 0;
  if (Math.abs(size) < 1) return `${bytes} B`;
  for (; Math.abs(size) >= 1024; prefix++) size /= 1024;
  return `${fixed(size, 2)} ${'KMGTPE'[prefix]}B`;
}

/**
 * @param {{profile: import('./profile.js').Profile}} subject
 * @param {number} weight
 */
export function formatWeight({ profile }, weight) {
  if (profile.header.unit === 'millionths') return String(weight / MILLION);
  if (profile.header.unit === 'bytes') return formatSize(weight);
  if (profile.header.unit !== 'nanoseconds') return String(weight);
  if (Math.abs(weight) >= 1e9) return `${fixed(weight / 1e9, 3)} s`;
  if (Math.abs(weight) >= 1e6) return `${fixed(weight / 1e6, 2)} ms`;
  if (Math.abs(weight) >= 1e3) return `${fixed(weight / 1e3, 2)} us`;
  return `${weight} ns`;
}

/**
 * @param {SampleSelection} selection
 * @param {Tally} tally
 */
export function formatChange(selection, tally) {
  const points = selection.points(tally);
  const amount = selection.profile.header.absolute ?
    formatWeight(selection, tally.after - tally.before) : formatPercent(points);
  return `${points < 0 ? '' : '+'}${amount}${points && selection.withinNoise(tally) ? '~' : ''}`;
}

/**
 * @param {SampleSelection} selection
 * @param {Tally} tally
 */
export function formatTally(selection, tally) {
  /** @param {'before' | 'after'} side */
  const amount = side => `${formatPercent(percentOf(tally[side], selection.total[side]))} ` +
    `(${formatWeight(selection, tally[side])})`;
  if (!selection.profile.isDiff) return amount('after');
  return `${amount('before')} before, ${amount('after')} after: ${formatChange(selection, tally)}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun) {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * A length of time, in three digits or so.
 * @param {number} milliseconds
 */
export function formatLength(milliseconds) {
  const [size, unit] = milliseconds >= 2 * HOUR ? [HOUR, 'h'] :
    milliseconds >= 2 * MINUTE ? [MINUTE, 'min'] : milliseconds >= 1000 ? [1000, 's'] : [1, 'ms'];
  return `${Number((milliseconds / size).toPrecision(3))} ${unit}`;
}

/**
 * A time from the recording's start: "4.25 s", and from ten minutes on "1:05:04.25".
 * @param {number} milliseconds
 */
export function formatMoment(milliseconds) {
  if (milliseconds < 10 * MINUTE) return `${milliseconds / 1000} s`;
  const rest = new Date(milliseconds % HOUR).toISOString().slice(13).replace(/\.?0*Z$/, '');
  return `${Math.floor(milliseconds / HOUR)}${rest}`;
}

/** @param {import('./times.js').Period} period */
export function formatPeriod({ start, end }) {
  return `${formatMoment(start)} to ${formatMoment(end)} (${formatLength(end - start)})`;
}
