// Figures by function. Each counts a sample once, however often its stack has the function.
import { Tally } from './profile.js';

/** @typedef {import('./profile.js').Profile} Profile */
/** @typedef {import('./selection.js').SampleSelection} SampleSelection */
/** @typedef {{id: number, total: Tally, self: Tally, lastSample: number}} Row */
/** @typedef {Exclude<keyof Tally, 'add' | 'isEmpty'>} TallyField */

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
 * Sums by function id. Every change of the range of time goes through all frames here.
 * @param {Profile} profile
 * @param {Int32Array} samples
 * @param {Float64Array} values By sample.
 */
function sumByFunction({ frames, starts, ends, functions }, samples, values) {
  const total = new Float64Array(functions.length), self = new Float64Array(functions.length);
  const lastSample = new Int32Array(functions.length).fill(-1);
  for (let i = 0; i < samples.length; i++) {
    const sample = samples[i], value = values[sample], end = ends[sample];
    for (let at = starts[sample]; at < end; at++) {
      const id = frames[at];
      if (lastSample[id] !== sample) total[id] += value;
      lastSample[id] = sample;
    }
    self[frames[end - 1]] += value;
  }
  return { total, self };
}

/**
 * By function id. Only a comparison has a use for counts.
 * @param {SampleSelection} selection
 * @returns {Row[]}
 */
export function functionRows({ profile, samples }) {
  const rows = profile.functions.map((_, id) => emptyRow(id));
  /** @type {(field: TallyField, side: Int32Array, values: Float64Array) => void} */
  const fill = (field, side, values) => {
    const { total, self } = sumByFunction(profile, side, values);
    for (let id = 0; id < rows.length; id++) {
      rows[id].total[field] = total[id];
      rows[id].self[field] = self[id];
    }
  };
  const after = profile.isDiff ? samples.filter(sample => sample >= profile.firstAfter) : samples;
  fill('after', after, profile.weights);
  if (!profile.isDiff) return rows;
  const before = samples.filter(sample => sample < profile.firstAfter);
  fill('before', before, profile.weights);
  fill('beforeCount', before, profile.counts);
  fill('afterCount', after, profile.counts);
  if (profile.total.beforeThinning) fill('beforeThinning', before, profile.thinningVariances);
  if (profile.total.afterThinning) fill('afterThinning', after, profile.thinningVariances);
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
