// The text of `stacktally summary`, in which a place leads to its function.
import { byId, element } from './dom.js';

/** @typedef {import('./profile.js').Header} Header */
/** @typedef {import('./state.js').ViewState} ViewState */

/**
 * @param {Header} header
 * @param {ViewState} state
 */
export function fillSummary({ summary }, state) {
  byId('show-summary').hidden = !summary.length;
  for (const { text, style, function: id } of summary) {
    const line = byId('summary').appendChild(element('p', style, text));
    if (id === undefined) continue;
    const choose = () => state.set({ function: String(id) });
    // A button would not wrap as the lines around it do.
    line.setAttribute('role', 'link');
    line.tabIndex = 0;
    line.addEventListener('click', choose);
    line.addEventListener('keydown', ({ key }) => key === 'Enter' && choose());
  }
}

/**
 * It shares its place with the chosen function.
 * @param {ViewState} state
 */
export function showSummary(state) {
  state.set({ function: '' });
  byId('summary').scrollIntoView({ block: 'nearest' });
}
