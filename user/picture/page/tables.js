// The table of functions, and the chosen function's callers and callees.
import { neighbours } from './calls.js';
import { byId, element, swatch } from './dom.js';
import { percentOf } from './selection.js';
import { memoized } from './state.js';
import { formatChange, formatPercent, formatTally, formatWeight } from './format.js';

/** @typedef {import('./calls.js').Matches} Matches */
/** @typedef {import('./calls.js').Row} Row */
/** @typedef {import('./selection.js').SampleSelection} SampleSelection */
/** @typedef {import('./state.js').ViewState} ViewState */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} heading
 * @property {boolean} isText Text sorts upwards at first, and figures downwards.
 * @property {(row: Row) => number | string} value
 * @property {(row: Row) => HTMLElement[]} cells
 * @property {number} [span]
 */

const FIRST_ROWS = 50;
const MORE_ROWS = 500;

/**
 * @param {SampleSelection} selection
 * @param {string} key
 * @param {string} heading
 * @param {'total' | 'self'} part
 * @param {'before' | 'after'} side
 * @returns {Column}
 */
function shareColumn(selection, key, heading, part, side) {
  const { isDiff, header } = selection.profile;
  /** @param {Row} row */
  const value = row => row[part][side];
  /** @param {Row} row */
  const cells = row => {
    const percent = percentOf(value(row), selection.total[side]);
    const share = element('td', 'figure share', formatPercent(percent));
    const weight = element('td', 'figure note', formatWeight(selection, value(row)));
    share.style.setProperty('--share', `${percent}%`);
    return isDiff ? [header.absolute ? weight : share] : [share, weight];
  };
  return { key, heading, isText: false, value, cells, span: isDiff ? 1 : 2 };
}

/**
 * @param {SampleSelection} selection
 * @param {string} key
 * @param {string} heading
 * @param {'total' | 'self'} part
 * @returns {Column}
 */
function changeColumn(selection, key, heading, part) {
  /** @param {Row} row */
  const cells = row => {
    const look = ['shrank', 'note', 'grew'][Math.sign(selection.trend(row[part])) + 1];
    return [element('td', `figure ${look}`, formatChange(selection, row[part]))];
  };
  /** @param {Row} row */
  const value = row => Math.abs(selection.points(row[part]));
  return { key, heading, isText: false, value, cells };
}

/**
 * @param {SampleSelection} selection
 * @param {string} heading
 * @returns {Column[]}
 */
function totalColumns(selection, heading) {
  if (!selection.profile.isDiff) {
    return [shareColumn(selection, 'total', heading, 'total', 'after')];
  }
  return [
    shareColumn(selection, 'before', 'Before', 'total', 'before'),
    shareColumn(selection, 'after', 'After', 'total', 'after'),
    changeColumn(selection, 'total', 'Change', 'total'),
  ];
}

/**
 * @param {SampleSelection} selection
 * @param {string} heading
 * @returns {Column}
 */
function nameColumn({ profile }, heading) {
  /** @param {Row} row */
  const cells = row => {
    const { name, fullName, category } = profile.functions[row.id];
    const text = element('span', name.includes('::') ? 'text qualified' : 'text',
      Object.assign(element('bdi', '', name), { dir: 'ltr' }));
    const button = element('button', '', swatch(profile.header.palette[category].colour), text);
    const cell = element('td', 'name', button);
    cell.title = fullName || name;
    return [cell];
  };
  /** @param {Row} row */
  const value = row => profile.functions[row.id].name;
  return { key: 'name', heading, isText: true, value, cells };
}

/**
 * @param {SampleSelection} selection
 * @returns {Column[]}
 */
function functionColumns(selection) {
  /** @param {Row} row */
  const dso = row => selection.profile.functions[row.id].dso;
  return [
    ...totalColumns(selection, 'Total'),
    selection.profile.isDiff ? changeColumn(selection, 'self', 'Self change', 'self') :
      shareColumn(selection, 'self', 'Self', 'self', 'after'),
    nameColumn(selection, 'Function'),
    {
      key: 'library',
      heading: 'Library',
      isText: true,
      value: dso,
      cells: row => [element('td', 'library note', dso(row))],
    },
  ];
}

/**
 * @param {SampleSelection} selection
 * @param {Row[]} rows
 * @param {string} sort A column's key, after '-' for the reverse of its first order.
 */
function listRows(selection, rows, sort) {
  const { functions, header, isDiff } = selection.profile;
  const columns = functionColumns(selection);
  const column = columns.find(({ key }) => key === sort.replace('-', '')) || columns[0];
  const sign = column.isText === sort.startsWith('-') ? -1 : 1;
  /** @param {Row} row */
  const percent = ({ total }) => isDiff ? Math.abs(selection.points(total)) : selection.size(total);
  const sorted = rows
    .filter(row => !row.total.isEmpty() && !functions[row.id].unlisted)
    .filter(row => percent(row) >= header.percentLimit)
    .map(row => ({ row, value: column.value(row), size: selection.size(row.total) }))
    .sort((a, b) => sign * (a.value < b.value ? -1 : Number(a.value > b.value)) || b.size - a.size)
    .map(({ row }) => row);
  return { columns, column, sign, sorted };
}

/**
 * @param {string} id
 * @param {Column[]} columns
 * @param {Row[]} rows
 * @returns {HTMLElement[]} The headings.
 */
function fillTable(id, columns, rows) {
  const table = /** @type {HTMLTableElement} */ (byId(id));
  const headings = columns.map(({ heading, isText, span }) =>
    Object.assign(element('th', isText ? '' : 'figure', heading), { colSpan: span || 1 }));
  table.createTHead().replaceChildren(element('tr', '', ...headings));
  table.tBodies[0].replaceChildren();
  rows.forEach((row, position) => {
    const line = element('tr', '', ...columns.flatMap(column => column.cells(row)));
    line.dataset.id = String(row.id);
    // Tab stops once in each table, and the arrows go on from there.
    for (const button of line.querySelectorAll('button')) button.tabIndex = position ? -1 : 0;
    table.tBodies[0].append(line);
  });
  return headings;
}

/** @param {Element | null} within */
export function focusButton(within) {
  const button = within && within.querySelector('button');
  if (button) button.focus();
}

export class Tables {
  /** @param {ViewState} state */
  constructor(state) {
    this.state = state;
    this.limit = FIRST_ROWS;
    this.list = memoized(listRows);
    this.showFunctions = memoized(this.fillFunctions.bind(this));
    this.showChosen = memoized(this.fillChosen.bind(this));
    for (const id of ['functions', 'callers', 'callees']) this.listen(byId(id));
    byId('more').addEventListener('click', () => {
      this.limit += MORE_ROWS;
      state.onChange();
    });
  }

  /** @param {HTMLElement} table */
  listen(table) {
    /** @param {Event} event */
    const lineOf = event => /** @type {HTMLElement} */ (event.target).closest('tr');
    table.addEventListener('click', event => {
      const line = lineOf(event);
      if (!line || !line.dataset.id) return;
      this.state.set({ function: line.dataset.id });
      focusButton(line.isConnected ? line : table.querySelector('tbody tr') || byId('chosen'));
    });
    table.addEventListener('keydown', event => {
      const line = lineOf(event);
      if (!line || (event.key !== 'ArrowUp' && event.key !== 'ArrowDown')) return;
      focusButton(event.key === 'ArrowUp' ? line.previousElementSibling : line.nextElementSibling);
      event.preventDefault();
    });
  }

  /**
   * @param {SampleSelection} selection
   * @param {Row[]} rows
   * @param {Matches | null} matches
   * @param {number} chosen
   */
  show(selection, rows, matches, chosen) {
    this.showFunctions(this.list(selection, rows, this.state.get('sort')), matches, this.limit);
    this.showChosen(selection, rows[chosen]);
    for (const line of byId('functions').querySelectorAll('tr')) {
      if (line.dataset.id === String(chosen)) line.setAttribute('aria-current', 'true');
      else line.removeAttribute('aria-current');
    }
  }

  /**
   * @param {ReturnType<listRows>} list
   * @param {Matches | null} matches
   * @param {number} limit
   */
  fillFunctions({ columns, column, sign, sorted }, matches, limit) {
    const rows = matches ? sorted.filter(row => matches.functions[row.id]) : sorted;
    fillTable('functions', columns, rows.slice(0, limit)).forEach((heading, position) => {
      const { key } = columns[position];
      heading.replaceChildren(element('button', '', ...heading.childNodes));
      heading.addEventListener('click', () => {
        this.state.set({ sort: this.state.get('sort') === key ? `-${key}` : key });
        focusButton(byId('functions').querySelectorAll('th')[position]);
      });
      if (key === column.key) heading.setAttribute('aria-sort', `${sign > 0 ? 'a' : 'de'}scending`);
    });
    byId('more').hidden = rows.length <= limit;
    byId('more').textContent = `Show more (${rows.length - limit} left)`;
  }

  /**
   * @param {SampleSelection} selection
   * @param {Row | undefined} row
   */
  fillChosen(selection, row) {
    byId('hint').hidden = Boolean(row);
    byId('chosen').hidden = !row;
    if (!row) return;
    const { name, fullName, dso } = selection.profile.functions[row.id];
    const { callers, callees } = neighbours(selection, row.id);
    byId('chosen-name').textContent = fullName || name;
    byId('chosen-figures').textContent = [
      `Total ${formatTally(selection, row.total)}`, `Self ${formatTally(selection, row.self)}`, dso,
    ].filter(Boolean).join(selection.profile.isDiff ? '\n' : ' \u00b7 ');
    /** @type {(id: string, title: string, edges: Row[]) => void} */
    const fill = (id, title, edges) => {
      const count = edges.length > FIRST_ROWS ? `first ${FIRST_ROWS} of ${edges.length}` :
        edges.length;
      const names = nameColumn(selection, `${title} (${count})`);
      fillTable(id, [...totalColumns(selection, 'Edge'), names], edges.slice(0, FIRST_ROWS));
    };
    fill('callers', 'Callers', callers);
    fill('callees', 'Callees', callees);
  }
}
