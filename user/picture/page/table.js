// A table of functions that shows its first rows, and more on request.
import { byId, element } from './dom.js';

/** @typedef {import('./calls.js').Row} Row */
/** @typedef {import('./columns.js').Column} Column */

const FIRST_ROWS = 50;
const MORE_ROWS = 500;

/** @param {Element | null} within */
export function focusButton(within) {
  const button = within && within.querySelector('button');
  if (button) button.focus();
}

/** @param {Event} event */
function lineOf(event) {
  return /** @type {HTMLElement} */ (event.target).closest('tr');
}

export class Table {
  /**
   * @param {string} id
   * @param {(functionId: string) => void} onChoose
   */
  constructor(id, onChoose) {
    this.table = /** @type {HTMLTableElement} */ (byId(id));
    this.body = this.table.tBodies[0];
    this.more = byId(`more-${id}`);
    /** @type {Column[]} */
    this.columns = [];
    /** @type {Row[]} */
    this.rows = [];
    this.shown = 0;
    /** @type {HTMLElement | undefined} The chosen row's line, where it is not among those shown. */
    this.extraLine = undefined;
    this.chosen = -1;
    this.more.addEventListener('click', () => this.showMore(MORE_ROWS));
    this.body.addEventListener('click', event => {
      const line = lineOf(event);
      // After the first click of a double click, another function may be under the pointer.
      if (!line || event.detail > 1) return;
      onChoose(line.dataset.id || '');
      focusButton(line.isConnected ? line : this.body.rows[0] || byId('chosen'));
    });
    this.body.addEventListener('keydown', event => {
      const line = lineOf(event);
      if (!line || (event.key !== 'ArrowUp' && event.key !== 'ArrowDown')) return;
      focusButton(event.key === 'ArrowUp' ? line.previousElementSibling : line.nextElementSibling);
      event.preventDefault();
    });
  }

  /**
   * @param {Column[]} columns
   * @param {Row[]} rows
   * @returns {HTMLElement[]} The headings.
   */
  fill(columns, rows) {
    const headings = columns.map(({ heading, isText, givesWay, span }) => Object.assign(
      element('th', `${isText ? '' : 'figure'} ${givesWay || ''}`, heading),
      { colSpan: span || 1 }));
    this.table.createTHead().replaceChildren(element('tr', '', ...headings));
    this.body.replaceChildren();
    this.columns = columns;
    this.rows = rows;
    this.shown = 0;
    this.showMore(FIRST_ROWS);
    return headings;
  }

  /** @param {Row} row */
  addLine(row) {
    const line = element('tr', '', ...this.columns.flatMap(column => column.cells(row)));
    line.dataset.id = String(row.id);
    // Tab stops once in each table, and the arrows go on from there.
    for (const button of line.querySelectorAll('button')) {
      button.tabIndex = row === this.rows[0] ? 0 : -1;
    }
    return this.body.appendChild(line);
  }

  /** @param {number} count */
  showMore(count) {
    for (const row of this.rows.slice(this.shown, this.shown += count)) this.addLine(row);
    this.more.hidden = this.rows.length <= this.shown;
    this.more.textContent = `Show more (${this.rows.length - this.shown} left)`;
    this.mark(this.chosen);
  }

  /**
   * Marks a function's line, which the style sheet keeps in view.
   * @param {number} id
   */
  mark(id) {
    const position = this.rows.findIndex(row => row.id === id);
    this.chosen = id;
    if (this.extraLine) this.extraLine.remove();
    this.extraLine = position >= this.shown ? this.addLine(this.rows[position]) : undefined;
    for (const line of this.body.rows) {
      if (line.dataset.id === String(id)) line.setAttribute('aria-current', 'true');
      else line.removeAttribute('aria-current');
    }
  }
}
