// The buttons, lists and keys that change the view.
import { byId, element, inputById } from './dom.js';
import { showSummary } from './summary.js';
import { focusButton } from './table.js';

/** @typedef {import('./groups.js').Grouping} Grouping */
/** @typedef {import('./selection.js').Facet} Facet */
/** @typedef {import('./state.js').ViewState} ViewState */

const NO_ZOOM = { zoom: '', within: '' };
const CHECKBOXES = ['relative', 'scripts'];
const TEXT_FIELDS = ['search', 'hide', 'show', 'find'];
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

/** @param {ViewState} state */
export function isZoomed(state) {
  return ['zoom', 'within', 'from'].some(key => state.get(key));
}

/**
 * The changes that undo all zooms. Merging a function's call paths took the groups away.
 * @param {ViewState} state
 */
export function wholeGraph(state) {
  const group = state.get('group') || (state.get('from') && state.defaults.group);
  return { ...NO_ZOOM, from: '', group };
}

export class Controls {
  /**
   * @param {ViewState} state
   * @param {Facet[]} facets
   * @param {Grouping[]} groupings
   * @param {() => void} nextMatch
   * @param {Record<string, () => void>} moreKeys
   */
  constructor(state, facets, groupings, nextMatch, moreKeys) {
    this.state = state;
    this.nextMatch = nextMatch;
    this.moreKeys = moreKeys;
    /** @type {Map<string, HTMLSelectElement>} */
    this.lists = new Map();
    for (const { key, title, names } of facets) {
      this.addList(key, `Filter by ${title}`, [['', `Any ${title}`], ...names]);
    }
    if (groupings.length) {
      this.addList('group', 'Group by',
        [['', 'No groups'], ...groupings.map(({ key, title }) => [key, `Group by ${title}`])]);
    }
    this.listen();
  }

  /**
   * @param {string} key
   * @param {string} label
   * @param {string[][]} choices Values and their names.
   */
  addList(key, label, choices) {
    const list = element('select', '');
    list.id = key;
    list.setAttribute('aria-label', label);
    for (const [value, name] of choices) list.add(new Option(name, value));
    list.addEventListener('change', () =>
      this.state.set({ [key]: list.value, ...key === 'group' && NO_ZOOM }));
    byId('facets').append(list);
    this.lists.set(key, list);
  }

  listen() {
    const { state } = this;
    /** @param {string} inverted */
    const graphChosen = inverted =>
      state.set({ from: state.get('function'), inverted, group: '', ...NO_ZOOM });
    const clicks = {
      'callers-first': () => this.setInverted(''),
      'inverted': () => this.setInverted('1'),
      'reset': () => state.set(wholeGraph(state)),
      'show-summary': () => showSummary(state),
      'theme': () => this.switchTheme(),
      'graph-callers': () => graphChosen('1'),
      'graph-callees': () => graphChosen(''),
    };
    for (const [id, action] of Object.entries(clicks)) byId(id).addEventListener('click', action);
    for (const key of CHECKBOXES) {
      byId(key).addEventListener('click', () =>
        state.set({ [key]: inputById(key).checked ? '1' : '' }));
    }
    for (const key of TEXT_FIELDS) {
      byId(key).addEventListener('input', () => state.set({ [key]: inputById(key).value }, key));
    }
    systemIsDark.addEventListener('change', state.onChange);
    addEventListener('keydown', event => this.press(event));
  }

  /**
   * The zoom goes on choosing the samples, and is the zoom again after inverting back.
   * @param {string} inverted
   */
  setInverted(inverted) {
    const { state } = this;
    if (inverted === state.get('inverted')) return;
    state.set({ inverted, zoom: state.get('within'), within: state.get('zoom') });
  }

  isDark() {
    const theme = this.state.get('theme');
    return theme ? theme === 'dark' : systemIsDark.matches;
  }

  switchTheme() {
    this.state.set({ theme: this.isDark() ? 'light' : 'dark' });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { state } = this;
    const field = TEXT_FIELDS.find(key => event.target === byId(key));
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = field ? {
      'Enter': field === 'find' ? () => byId('tracks').focus() : this.nextMatch,
      'Escape': () => {
        state.set({ [field]: '' });
        byId('flame').focus();
      },
    } : event.target === byId('time') ? {} : {
      ...this.moreKeys,
      '/': () => {
        byId('search').focus();
        inputById('search').select();
      },
      'n': this.nextMatch,
      'i': () => this.setInverted(state.get('inverted') ? '' : '1'),
      'u': () => showSummary(state),
      't': () => this.switchTheme(),
      'g': () => byId('flame').focus(),
      'f': () => focusButton(byId('functions').querySelector('tbody')),
      'Backspace': () => state.set(
        state.get('zoom') ? { zoom: state.get('zoom').replace(/\.?[^.]*$/, '') } : NO_ZOOM),
      'Escape': () => state.set({ ...wholeGraph(state), search: '', function: '', time: '' }),
    };
    const action = actions[event.key];
    const picksFromList = event.target instanceof HTMLSelectElement && event.key.length === 1;
    if (!action || picksFromList || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  /** @param {boolean} isFiltered */
  show(isFiltered) {
    const { state } = this;
    document.documentElement.classList.toggle('dark', this.isDark());
    byId('callers-first').setAttribute('aria-pressed', String(!state.get('inverted')));
    byId('inverted').setAttribute('aria-pressed', String(Boolean(state.get('inverted'))));
    byId('reset').toggleAttribute('disabled', !isZoomed(state));
    byId('relative-label').hidden = !isFiltered;
    for (const key of CHECKBOXES) inputById(key).checked = Boolean(state.get(key));
    for (const key of TEXT_FIELDS) inputById(key).value = state.get(key);
    for (const [key, list] of this.lists) {
      list.value = state.get(key);
      list.classList.toggle('active', Boolean(list.value));
    }
  }
}
