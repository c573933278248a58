// Loads the profile, and redraws from the view's state whatever a change of it has touched.
import { findMatches, functionRows } from './calls.js';
import { Controls } from './controls.js';
import { byId, element, swatch } from './dom.js';
import { FlameGraph, MATCH_COLOUR } from './flame.js';
import { loadProfile, CATEGORY } from './profile.js';
import { findFacets, SampleSelection } from './selection.js';
import { memoized, ViewState } from './state.js';
import { Tables } from './tables.js';
import { CallTree, NO_FUNCTION } from './tree.js';
import { formatCount, formatTally } from './format.js';

/** @typedef {import('./profile.js').Profile} Profile */
/** @typedef {import('./tree.js').CallNode} CallNode */

/** @param {Profile} profile */
function showHeading({ header, functions, isDiff, total }) {
  const categories = new Set(isDiff ? [CATEGORY.grew, CATEGORY.shrank, CATEGORY.unchanged] :
    functions.map(({ category }) => category));
  document.title = byId('title').textContent = header.title;
  byId('caption').textContent = header.caption;
  byId('legend').append(...header.palette.filter((_, category) => categories.has(category))
    .map(({ name, colour }) => element('span', '', swatch(colour), name)));
  if (!isDiff) return;
  byId('legend').append(`Width is before and after together. ${
    total.beforeCount && total.afterCount ? '~ marks a change within sampling noise.' :
      'Without sample counts, sampling noise is unknown.'}`);
}

/** @param {string} text */
function showMessage(text) {
  byId('message').textContent = text;
  byId('message').hidden = !text;
}

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.facets = findFacets(profile);
    const { inverted } = profile.header;
    const byCommand = !profile.isDiff && !inverted && this.facets.some(({ key }) => key === 'comm');
    this.state = new ViewState(
      { inverted: inverted ? '1' : '', sort: 'self', group: byCommand ? 'comm' : '' },
      () => this.show());
    this.tables = new Tables(this.state);
    this.flame = new FlameGraph(node => this.zoomTo(node));
    this.controls = new Controls(this.state, this.facets, () => this.flame.moveToNextMatch());
    this.select = memoized((/** @type {string} */ wanted, /** @type {boolean} */ relative) =>
      new SampleSelection(profile, JSON.parse(wanted), relative));
    this.buildTree = memoized((/** @type {ConstructorParameters<typeof CallTree>} */ ...inputs) =>
      new CallTree(...inputs));
    this.listFunctions = memoized(functionRows);
    this.search = memoized(findMatches);
    showHeading(profile);
    this.show();
    this.flame.listen();
  }

  /** @param {CallNode} node */
  zoomTo(node) {
    const zoom = node.path().slice(1).map(({ id }) => id).join('.');
    this.state.set({ zoom, function: this.profile.functions[node.id] ? String(node.id) : '' });
  }

  /** @param {string} key A setting that holds a function's id. */
  functionIn(key) {
    const id = parseInt(this.state.get(key));
    return this.profile.functions[id] ? id : NO_FUNCTION;
  }

  show() {
    const { state, facets } = this;
    const wanted = facets.map(({ key }) => [key, state.get(key)]).filter(([, value]) => value);
    const selection = this.select(JSON.stringify(wanted), Boolean(state.get('relative')));
    const from = this.functionIn('from'), chosen = this.functionIn('function');
    const group = facets.find(({ key }) => key === state.get('group'));
    const tree = this.buildTree(selection, Boolean(state.get('inverted')), group, from);
    const zoom = tree.follow(state.get('zoom').split('.').map(id => parseInt(id)));
    const rows = this.listFunctions(selection);
    const matches = state.get('search') ? this.search(selection, rows, state.get('search')) : null;

    const notes = [];
    if (wanted.length) notes.push([`The filter keeps ${formatTally(selection, selection.kept)}`]);
    if (from !== NO_FUNCTION) {
      notes.push([`Merged ${state.get('inverted') ? 'callers' : 'callees'} of one function`]);
    }
    if (matches) {
      notes.push([swatch(MATCH_COLOUR), `Found ${formatCount(matches.count, 'function')}, in ${
        formatTally(selection, matches.total)}`]);
    }
    byId('notes').replaceChildren(...notes.map(parts => element('span', '', ...parts)));
    showMessage(tree.root.size ? '' : 'No samples to draw');
    this.controls.show(wanted.length > 0);
    this.tables.show(selection, rows, matches, chosen);
    this.flame.show({ tree, zoom, chosen, matches });
  }
}

async function start() {
  try {
    new Page(await loadProfile(byId('data').textContent || ''));
  } catch (error) {
    showMessage('The profile cannot be read: this file is damaged, or the browser is too old ' +
      `(${error}).`);
  }
  document.body.setAttribute('aria-busy', 'false');
}

start();
