// The functions that a query finds, and the samples that have one of them.
import { Tally } from './profile.js';

/** @typedef {import('./calls.js').Row} Row */
/** @typedef {import('./profile.js').Func} Func */
/** @typedef {import('./selection.js').SampleSelection} SampleSelection */
/** @typedef {{functions: Uint8Array, count: number, total: Tally}} Matches */

/**
 * @param {Func} func
 * @param {RegExp} pattern
 */
export function nameMatches({ name, fullName, bareName }, pattern) {
  return pattern.test(name) || (fullName !== undefined && pattern.test(fullName)) ||
    (bareName !== undefined && pattern.test(bareName));
}

/**
 * Names such as `operator()` and `[k]` are full of a pattern's signs, so a query is text first, and
 * a pattern only if that finds nothing. As text it must be whole words at the start of a library's
 * name, or "parse" would find all of a program called "parser". Capitals make it heed case.
 * @param {Func[]} functions
 * @param {string} query
 */
export function matchingFunctions(functions, query) {
  const flags = query === query.toLowerCase() ? 'i' : '';
  const escaped = query.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const text = new RegExp(escaped, flags), library = new RegExp(`^\\[?${escaped}(?![a-z])`, flags);
  const found = new Uint8Array(functions.length);
  /** @param {(func: Func) => boolean} test */
  const find = test => {
    for (let id = 0; id < found.length; id++) found[id] = Number(test(functions[id]));
    return found.includes(1);
  };
  if (find(func => nameMatches(func, text) || library.test(func.dso))) return found;
  try {
    const pattern = new RegExp(query, flags);
    if (!find(func => nameMatches(func, pattern))) find(({ dso }) => pattern.test(dso));
  } catch (notAPattern) {
    // It may be half typed, and finds nothing until it is whole.
  }
  return found;
}

/**
 * @param {SampleSelection} selection
 * @param {Row[]} rows
 * @param {string} query
 * @returns {Matches}
 */
export function findMatches({ profile, samples }, rows, query) {
  const { frames, starts } = profile;
  const functions = matchingFunctions(profile.functions, query);
  const total = new Tally();
  const wakers = new Set();
  for (let i = 0; i < samples.length; i++) {
    const sample = samples[i], end = starts[sample + 1];
    let at = starts[sample];
    while (at < end && !functions[frames[at]]) at++;
    if (at < end) profile.count(total, sample);
    if (at < end && at >= profile.ends[sample]) wakers.add(profile.functions[frames[at]].name);
  }
  const found = rows.filter(row => functions[row.id] && !row.total.isEmpty());
  for (const { id } of wakers.size ? found : []) wakers.delete(profile.functions[id].name);
  return { functions, count: found.length + wakers.size, total };
}
