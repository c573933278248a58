// The columns of the tables. As the window narrows, "spare" cells give way, then "optional" ones.
import { element, swatch } from './dom.js';
import { formatChange, formatPercent, formatWeight } from './format.js';
import { percentOf } from './selection.js';

/** @typedef {import('./calls.js').Row} Row */
/** @typedef {import('./selection.js').SampleSelection} SampleSelection */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} heading
 * @property {boolean} isText Text sorts upwards at first, and figures downwards.
 * @property {(row: Row) => number | string} value
 * @property {(row: Row) => HTMLElement[]} cells
 * @property {number} [span]
 * @property {string} [givesWay] The class by which all its cells do.
 */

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
    if (isDiff) (header.absolute ? weight : share).classList.add('optional');
    else weight.classList.add(header.unit === 'bytes' ? 'optional' : 'spare');
    return isDiff ? [header.absolute ? weight : share] : [share, weight];
  };
  return { key, heading, isText: false, value, cells,
    ...isDiff ? { givesWay: 'optional' } : { span: 2 } };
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
export function totalColumns(selection, heading) {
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
export function nameColumn({ profile }, heading) {
  /** @param {Row} row */
  const cells = row => {
    const { name, fullName, category, dso } = profile.functions[row.id];
    const text = element('span', name.includes('::') ? 'text qualified' : 'text',
      Object.assign(element('bdi', '', name), { dir: 'ltr' }));
    const button = element('button', '', swatch(profile.header.palette[category].colour), text);
    const cell = element('td', 'name', button);
    if (profile.sharedNames.has(name)) button.dataset.library = dso;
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
export function functionColumns(selection) {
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
      givesWay: 'spare',
      value: dso,
      cells: row => [element('td', 'library note spare', dso(row))],
    },
  ];
}
