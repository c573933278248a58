// The page's own --hide, --show and --script-frames.
import { CATEGORY } from './profile.js';
import { nameMatches } from './search.js';

/** @typedef {import('./profile.js').Func} Func */
/** @typedef {import('./profile.js').Profile} Profile */

/**
 * A pattern that is empty or invalid removes nothing.
 * @param {Profile} profile
 * @param {string} hide
 * @param {string} show
 * @param {boolean} scriptsOnly
 */
export function filterFrames(profile, hide, show, scriptsOnly) {
  /** @type {string[]} */
  const errors = [];
  const [hidden, shown] = [hide, show].map(text => {
    try {
      return text ? new RegExp(text) : null;
    } catch (notAPattern) {
      errors.push(`'${text}' is not a regular expression`);
      return null;
    }
  });
  if (!hidden && !shown && !scriptsOnly) return { profile, errors };
  /** @type {(func: Func, pattern: RegExp) => boolean} */
  const matches = (func, pattern) => nameMatches(func, pattern) || pattern.test(func.dso);
  const removed = Uint8Array.from(profile.functions, func => Number(
    func.category !== CATEGORY.wokenBy && ((hidden && matches(func, hidden)) ||
      (shown && !matches(func, shown)) || (scriptsOnly && !func.isScript))));
  return { profile: profile.without(removed), errors };
}
