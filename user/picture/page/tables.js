// The table of functions, and the chosen function's callers and callees.
import { neighbours } from './calls.js';
import { functionColumns, nameColumn, totalColumns } from './columns.js';
import { byId, element } from './dom.js';
import { formatTally } from './format.js';
import { memoized } from './state.js';
import { focusButton, Table } from './table.js';

/** @typedef {import('./search.js').Matches} Matches */
/** @typedef {import('./calls.js').Row} Row */
/** @typedef {import('./selection.js').SampleSelection} SampleSelection */
/** @typedef {import('./state.js').ViewState} ViewState */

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
  const listed = rows.filter(row => !row.total.isEmpty() && !functions[row.id].unlisted &&
    (!header.percentLimit || percent(row) >= header.percentLimit));
  const values = listed.map(column.value), sizes = listed.map(row => selection.size(row.total));
  /** @type {(a: number, b: number) => number} */
  const compare = column.isText ? (a, b) => values[a] < values[b] ? -1 : +(values[a] > values[b]) :
    (a, b) => Number(values[a]) - Number(values[b]);
  const sorted = listed.map((_, at) => at)
    .sort((a, b) => Math.sign(sign * compare(a, b) || sizes[b] - sizes[a])).map(at => listed[at]);
  return { columns, column, sign, sorted };
}

export class Tables {
  /** @param {ViewState} state */
  constructor(state) {
    this.state = state;
    /** @param {string} id */
    const choose = id => state.set({ function: id });
    this.functions = new Table('functions', choose);
    this.callers = new Table('callers', choose);
    this.callees = new Table('callees', choose);
    this.list = memoized(listRows);
    this.showFunctions = memoized(this.fillFunctions.bind(this));
    this.showChosen = memoized(this.fillChosen.bind(this));
  }

  /**
   * @param {SampleSelection} selection
   * @param {Row[]} rows
   * @param {Matches | null} matches
   * @param {number} chosen
   */
  show(selection, rows, matches, chosen) {
    this.showFunctions(this.list(selection, rows, this.state.get('sort')), matches);
    this.showChosen(selection, rows[chosen]);
    this.functions.mark(chosen);
  }

  /**
   * @param {ReturnType<listRows>} list
   * @param {Matches | null} matches
   */
  fillFunctions({ columns, column, sign, sorted }, matches) {
    const rows = matches ? sorted.filter(row => matches.functions[row.id]) : sorted;
    this.functions.fill(columns, rows).forEach((heading, position) => {
      const { key } = columns[position];
      heading.replaceChildren(element('button', '', ...heading.childNodes));
      heading.addEventListener('click', () => {
        this.state.set({ sort: this.state.get('sort') === key ? `-${key}` : key });
        focusButton(byId('functions').querySelectorAll('th')[position]);
      });
      if (key === column.key) heading.setAttribute('aria-sort', `${sign > 0 ? 'a' : 'de'}scending`);
    });
  }

  /**
   * @param {SampleSelection} selection
   * @param {Row | undefined} row
   */
  fillChosen(selection, row) {
    byId('overview').hidden = Boolean(row);
    byId('chosen').hidden = !row;
    if (!row) return;
    const { name, fullName, dso } = selection.profile.functions[row.id];
    const { callers, callees } = neighbours(selection, row.id);
    byId('chosen-name').textContent = fullName || name;
    byId('chosen-figures').textContent = [
      `Total ${formatTally(selection, row.total)}`, `Self ${formatTally(selection, row.self)}`, dso,
    ].filter(Boolean).join(selection.profile.isDiff ? '\n' : ' \u00b7 ');
    /** @type {(table: Table, title: string, edges: Row[]) => unknown} */
    const fill = (table, title, edges) => table.fill(
      [...totalColumns(selection, 'Edge'), nameColumn(selection, `${title} (${edges.length})`)],
      edges);
    fill(this.callers, 'Callers', callers);
    fill(this.callees, 'Callees', callees);
  }
}
