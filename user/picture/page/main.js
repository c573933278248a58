// Loads the profile, and redraws from the view's state whatever a change of it has touched.
import { functionRows } from './calls.js';
import { Controls, isZoomed, wholeGraph } from './controls.js';
import { byId, element, swatch } from './dom.js';
import { FlameGraph, MATCH_COLOUR } from './flame.js';
import { formatCount, formatTally } from './format.js';
import { filterFrames } from './frames.js';
import { findGroupings } from './groups.js';
import { CATEGORY, loadProfile, Tally } from './profile.js';
import { findMatches } from './search.js';
import { findFacets, SampleSelection } from './selection.js';
import { memoized, ViewState } from './state.js';
import { fillSummary } from './summary.js';
import { Tables } from './tables.js';
import { Timeline } from './timeline.js';
import { parsePeriod } from './times.js';
import { buildTree, NO_FUNCTION } from './tree.js';

/** @typedef {import('./flame.js').Scene} Scene */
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
  byId('scripts-label').hidden = !functions.some(({ isScript }) => isScript);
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
    this.groupings = findGroupings(profile, this.facets);
    const { inverted } = profile.header;
    const byCommand = !profile.isDiff && !inverted && this.facets.some(({ key }) => key === 'comm');
    this.state = new ViewState(
      { inverted: inverted ? '1' : '', sort: 'self', group: byCommand ? 'comm' : '' },
      () => this.show());
    this.tables = new Tables(this.state);
    this.flame = new FlameGraph(node => this.zoomTo(node));
    const { events, header: { time } } = profile;
    const timeline = time && events && new Timeline(profile, time, events, this.state);
    this.timeline = timeline;
    this.controls = new Controls(this.state, this.facets, this.groupings,
      () => this.flame.moveToNextMatch(), timeline ? timeline.keys() : {});
    this.cutToRange = memoized((/** @type {Profile} */ whole, /** @type {string} */ text) => {
      const range = timeline && parsePeriod(text, timeline.whole);
      return range ? whole.during(range) : whole;
    });
    /** @type {(frames: Profile, wanted: string, relative: boolean) => SampleSelection} */
    const select = (frames, wanted, relative) =>
      new SampleSelection(frames, JSON.parse(wanted), relative);
    this.filterFrames = memoized(filterFrames);
    this.select = memoized(select);
    this.selectAbsolute = memoized(select);
    this.buildTree = memoized(buildTree);
    this.listFunctions = memoized(functionRows);
    this.search = memoized(findMatches);
    showHeading(profile);
    fillSummary(profile.header, this.state);
    this.show();
    this.flame.listen();
  }

  /** @param {CallNode} node */
  zoomTo(node) {
    const zoom = node.path().slice(1).map(({ id }) => id).join('.');
    const func = this.profile.functions[node.id];
    this.state.set({ zoom, function: func && !func.ofWaker ? String(node.id) : '' });
  }

  /** @param {string} key A setting that holds a function's id. */
  functionIn(key) {
    const id = parseInt(this.state.get(key));
    return this.profile.functions[id] ? id : NO_FUNCTION;
  }

  /**
   * What the search found, and how much of that the graph does not show.
   * @param {Scene} scene
   */
  searchNotes({ tree, zoom, matches }) {
    if (!matches) return [];
    const { selection } = tree;
    const found = [swatch(MATCH_COLOUR), `Found ${formatCount(matches.count, 'function')}, in ${
      formatTally(selection, matches.total)}`];
    if (!isZoomed(this.state)) return [found];
    const outside = new Tally();
    outside.add(matches.total);
    outside.add(tree.tallyWith(zoom, matches.functions), -1);
    if (!selection.size(outside)) return [found];
    const button = element('button', '', 'Zoom out');
    button.addEventListener('click', () => this.state.set(wholeGraph(this.state)));
    return [found, [`Outside the zoom: ${formatTally(selection, outside)} `, button]];
  }

  show() {
    const { state, facets, timeline } = this;
    const { profile: whole, errors } = this.filterFrames(
      this.profile, state.get('hide'), state.get('show'), Boolean(state.get('scripts')));
    const profile = this.cutToRange(whole, state.get('time'));
    const wanted = JSON.stringify(
      facets.map(({ key }) => [key, state.get(key)]).filter(([, value]) => value));
    const absolute = this.selectAbsolute(profile, wanted, false);
    const selection = state.get('relative') ? this.select(profile, wanted, true) : absolute;
    const from = this.functionIn('from'), chosen = this.functionIn('function');
    const inverted = Boolean(state.get('inverted'));
    const grouping = this.groupings.find(({ key }) => key === state.get('group'));
    const tree = this.buildTree(selection, inverted, grouping, from, state.get('within'));
    const rows = this.listFunctions(selection);
    const matches = state.get('search') ? this.search(selection, rows, state.get('search')) : null;
    const scene = { tree, zoom: tree.follow(state.get('zoom')), chosen, matches };

    this.controls.show(absolute.isFiltered);
    if (timeline) timeline.show(wanted, state.get('search'), chosen);

    /** @type {(string | Node)[][]} */
    const notes = [...errors, ...timeline ? timeline.notes() : []].map(text => [text]);
    if (absolute.isFiltered) {
      notes.push([`The filter keeps ${formatTally(absolute, absolute.kept)}`]);
    }
    if (from !== NO_FUNCTION) {
      notes.push([`Merged ${inverted ? 'callers' : 'callees'} of one function`]);
    }
    notes.push(...this.searchNotes(scene));
    byId('notes').replaceChildren(...notes.map(parts => element('span', '', ...parts)));
    showMessage(tree.root.size ? '' : 'No samples to draw');
    this.tables.show(selection, rows, matches, chosen);
    this.flame.show(scene);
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
