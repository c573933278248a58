// Figures as people read them, spelled as in the text report.
import { percentOf } from './selection.js';

/** @typedef {import('./profile.js').Tally} Tally */
/** @typedef {import('./selection.js').SampleSelection} SampleSelection */

const MILLION = 1e6;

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

/**
 * @param {SampleSelection} selection
 * @param {number} weight
 */
export function formatWeight({ profile }, weight) {
  if (profile.header.unit === 'millionths') return String(weight / MILLION);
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
