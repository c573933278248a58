// Figures by function. Each counts a sample once, however often its stack has the function.
import { Tally } from './profile.js';

/** @typedef {import('./profile.js').Profile} Profile */
/** @typedef {import('./selection.js').SampleSelection} SampleSelection */
/** @typedef {{id: number, total: Tally, self: Tally, lastSample: number}} Row */

/** @param {number} id */
function emptyRow(id) {
  return { id, total: new Tally(), self: new Tally(), lastSample: -1 };
}

/**
 * @param {Profile} profile
 * @param {Row} row
 * @param {number} sample
 */
function countOnce(profile, row, sample) {
  if (row.lastSample !== sample) profile.count(row.total, sample);
  row.lastSample = sample;
}

/**
 * By function id.
 * @param {SampleSelection} selection
 * @returns {Row[]}
 */
export function functionRows({ profile, samples }) {
  const { frames, starts, ends } = profile;
  const rows = profile.functions.map((_, id) => emptyRow(id));
  for (const sample of samples) {
    const end = ends[sample];
    for (let at = starts[sample]; at < end; at++) countOnce(profile, rows[frames[at]], sample);
    profile.count(rows[frames[end - 1]].self, sample);
  }
  return rows;
}

/**
 * The callers and callees of a function, heaviest first.
 * @param {SampleSelection} selection
 * @param {number} id
 */
export function neighbours(selection, id) {
  const { profile, samples } = selection;
  const { frames, starts, ends, functions } = profile;
  /** @type {Row[][]} By function id, with holes. */
  const [callers, callees] = [new Array(functions.length), new Array(functions.length)];
  /** @type {(rows: Row[], other: number, sample: number) => void} */
  const count = (rows, other, sample) =>
    countOnce(profile, rows[other] || (rows[other] = emptyRow(other)), sample);

  for (let i = 0; i < samples.length; i++) {
    const sample = samples[i], start = starts[sample], end = ends[sample];
    for (let at = start; at < end; at++) {
      if (frames[at] !== id) continue;
      if (at > start) count(callers, frames[at - 1], sample);
      if (at + 1 < end) count(callees, frames[at + 1], sample);
    }
  }
  /** @param {Row[]} rows */
  const sorted = rows =>
    rows.filter(Boolean).sort((a, b) => selection.size(b.total) - selection.size(a.total));
  return { callers: sorted(callers), callees: sorted(callees) };
}
