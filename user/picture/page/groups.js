// The ways to split the flame graph into a first level of boxes.
import { labelValue } from './selection.js';

/** @typedef {import('./profile.js').Profile} Profile */
/** @typedef {import('./selection.js').Facet} Facet */

/**
 * @typedef {object} Grouping
 * @property {string} key
 * @property {string} title
 * @property {string[]} names
 * @property {(profile: Profile, sample: number) => number} groupOf A position in `names`.
 */

/**
 * @param {Profile} profile
 * @param {Facet} facet
 * @returns {Grouping}
 */
function byLabel({ header }, { key, title, names }) {
  const positions = new Map([...names.keys()].map((value, position) => [value, position]));
  const groups = header.labelSets.map(labels => positions.get(labelValue(labels, key)) || 0);
  return {
    key, title, names: [...names.values()], groupOf: ({ labels }, sample) => groups[labels[sample]],
  };
}

/**
 * A sample belongs to the library of its innermost frame, as for Self in `report -s dso`.
 * @param {Profile} profile
 * @returns {Grouping}
 */
function byLibrary({ functions }) {
  const libraries = [...new Set(functions.map(({ dso }) => dso))];
  const positions = new Map(libraries.map((dso, position) => [dso, position]));
  const groups = functions.map(({ dso }) => positions.get(dso) || 0);
  return {
    key: 'library',
    title: 'library',
    names: libraries.map(dso => dso || '[unknown]'),
    groupOf: ({ frames, ends }, sample) => groups[frames[ends[sample] - 1]],
  };
}

/**
 * Those that make more than one group.
 * @param {Profile} profile
 * @param {Facet[]} facets
 */
export function findGroupings(profile, facets) {
  return [...facets.map(facet => byLabel(profile, facet)), byLibrary(profile)]
    .filter(({ names }) => names.length > 1);
}
