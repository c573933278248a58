// The heat map, as in FlameScope: time runs down a column, and goes on at the top of the next.
import { AXIS_HEIGHT, clamp, pointOn, roundLength, Surface } from './chart.js';
import { byId, element } from './dom.js';
import { formatLength, formatPeriod, formatWeight } from './format.js';
import { hideTooltip, showTooltip } from './tooltip.js';
import { Bins, findGaps } from './times.js';

/** @typedef {import('./timeline.js').Timeline} Timeline */
/** @typedef {import('./times.js').Period} Period */

const HEAT_ROWS = 50;
const HEAT_MARGIN = 46;
const LEAST_COLUMN_WIDTH = 3;
/** A column is a second, unless that would make too few or too many. */
const FEWEST_COLUMNS = 2;
const FAINTEST_HEAT = 0.12;
const HOTTEST_HEAT = 0.8;
/** The share of cells that may be hotter than the scale, so that one spike does not pale all. */
const OFF_THE_SCALE = 0.005;

export class HeatMap {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId('heat'));
    this.cursor = { start: 0, end: 0 };
    this.showsCursor = false;
    /** Whole columns, which may reach beyond the axis. */
    this.period = this.cursor;
    this.columns = this.rows = this.cellLength = 1;
    this.cells = new Float64Array(1);
  }

  /** @param {Uint8Array} counted By sample. */
  count(counted) {
    const { axis, events, time } = this.timeline;
    const length = axis.end - axis.start;
    const most = Math.max((this.canvas.clientWidth - HEAT_MARGIN) / LEAST_COLUMN_WIDTH, 10);
    const usual = length < FEWEST_COLUMNS * 1000 ? 100 : 1000;
    const column = roundLength(Math.max(length / most, usual, 10 * time.resolution));
    const start = Math.floor(axis.start / column) * column;
    // A cell shorter than the resolution, or than the time between samples, shows only chance.
    this.rows = [HEAT_ROWS, 20, 10].find(
      rows => column / rows >= Math.max(time.resolution, this.timeline.sampleLength)) || 10;
    this.cellLength = column / this.rows;
    this.columns = Math.ceil((axis.end - start) / column);
    this.period = { start, end: start + this.columns * column };
    const bins = new Bins(this.period, this.columns * this.rows);
    const { starts, lengths, samples, weights } = events;
    for (let i = 0; i < events.size && starts[i] < this.period.end; i++) {
      if (counted[samples[i]]) bins.add(starts[i], lengths[i], weights[i]);
    }
    this.cells = bins.sums();
    this.cursor = this.stepOf(this.cellOf(this.cursor.start));
  }

  /** @param {number} time */
  cellOf(time) {
    return Math.floor((time - this.period.start) / this.cellLength);
  }

  /**
   * @param {number} cell
   * @returns {Period} The part of the nearest cell that is on the axis.
   */
  stepOf(cell) {
    const { axis } = this.timeline;
    const start = this.period.start +
      this.cellLength * clamp(cell, this.cellOf(axis.start), this.cellOf(axis.end - 1));
    return { start: Math.max(start, axis.start), end: Math.min(start + this.cellLength, axis.end) };
  }

  /**
   * The rectangles that a period covers: parts of two columns, and all between them.
   * @param {Period} period
   * @param {Surface} surface
   * @returns {[number, number, number, number][]}
   */
  shapesOf({ start, end }, { width, height }) {
    const [from, to] = [start, end].map(time =>
      clamp((time - this.period.start) / (this.cellLength * this.rows), 0, this.columns));
    const first = Math.floor(from), last = Math.ceil(to) - 1;
    /** @param {number} column */
    const x = column => Math.round(HEAT_MARGIN + column * (width - HEAT_MARGIN) / this.columns);
    /** @param {number} part */
    const y = part => Math.round(AXIS_HEIGHT + part * (height - AXIS_HEIGHT));
    const parts = first >= last ? [[first, last + 1, from - first, to - first]] : [
      [first, first + 1, from - first, 1], [first + 1, last, 0, 1], [last, last + 1, 0, to - last]];
    return parts.filter(([left, right, top, bottom]) => left < right && top < bottom).map(
      ([left, right, top, bottom]) =>
        [x(left), y(top), x(right) - x(left), Math.max(y(bottom) - y(top), 1)]);
  }

  /** @param {string} colour The name of a variable in the style sheet. */
  paint(colour) {
    const { axis, time } = this.timeline;
    const surface = new Surface(this.canvas), column = this.cellLength * this.rows;
    const warm = this.cells.filter(Boolean).sort();
    const hottest = warm[Math.floor((warm.length - 1) * (1 - OFF_THE_SCALE))];
    const context = surface.use('panel');
    for (const shape of this.shapesOf(axis, surface)) context.fillRect(...shape);
    for (const gap of findGaps(time, axis)) {
      for (const shape of this.shapesOf(gap, surface)) context.clearRect(...shape);
    }
    surface.use(colour);
    for (let cell = this.cellOf(axis.start); cell <= this.cellOf(axis.end - 1); cell++) {
      if (!this.cells[cell]) continue;
      context.globalAlpha = clamp(HOTTEST_HEAT * this.cells[cell] / hottest, FAINTEST_HEAT, 1);
      for (const shape of this.shapesOf(this.stepOf(cell), surface)) context.fillRect(...shape);
    }
    context.globalAlpha = 1;
    surface.drawAxis(this.period, HEAT_MARGIN, column);
    context.textAlign = 'right';
    for (const part of [0, 0.5, 1]) {
      const y = AXIS_HEIGHT + 6 + part * (surface.height - AXIS_HEIGHT - 12);
      context.fillText(part ? formatLength(part * column) : '+0', HEAT_MARGIN - 4, y);
    }
  }

  paintOverlay() {
    const { range } = this.timeline;
    const surface = new Surface(/** @type {HTMLCanvasElement} */ (byId('heat-overlay')));
    const context = surface.use('veil');
    if (range) {
      context.fillRect(HEAT_MARGIN, AXIS_HEIGHT, surface.width, surface.height);
      const shapes = this.shapesOf(range, surface);
      surface.use('accent').lineWidth = 3;
      for (const shape of shapes) context.strokeRect(...shape);
      for (const shape of shapes) context.clearRect(...shape);
    }
    surface.use('ink').lineWidth = 1.5;
    for (const shape of this.showsCursor ? this.shapesOf(this.cursor, surface) : []) {
      context.strokeRect(...shape);
    }
    return surface;
  }

  /** @param {MouseEvent} event */
  stepAt(event) {
    const { x, y } = pointOn(this.canvas, event);
    const { clientWidth, clientHeight } = this.canvas;
    const column = Math.floor(this.columns * (x - HEAT_MARGIN) / (clientWidth - HEAT_MARGIN));
    const row = Math.floor(this.rows * (y - AXIS_HEIGHT) / (clientHeight - AXIS_HEIGHT));
    return this.stepOf(
      clamp(column, 0, this.columns - 1) * this.rows + clamp(row, 0, this.rows - 1));
  }

  /** @param {MouseEvent} event */
  hover(event) {
    this.cursor = this.stepAt(event);
    this.showCursor();
  }

  click() {
    this.timeline.clearRange();
  }

  /** @param {string} key */
  press(key) {
    /** @type {Record<string, number | undefined>} */
    const moves = {
      ArrowUp: -1, ArrowDown: 1, ArrowLeft: -this.rows, ArrowRight: this.rows,
      Home: -Infinity, End: Infinity,
    };
    const move = moves[key];
    if (move) this.cursor = this.stepOf(this.cellOf(this.cursor.start) + move);
    return Boolean(move);
  }

  showCursor() {
    const { timeline, cursor } = this;
    this.showsCursor = true;
    const [[x]] = this.shapesOf(cursor, this.paintOverlay());
    const { left, bottom } = this.canvas.getBoundingClientRect();
    const weight = formatWeight(timeline, Math.round(this.cells[this.cellOf(cursor.start)]));
    const lines = [`${timeline.heatSubject}: ${weight}`, ...timeline.clockTime(cursor.start)];
    showTooltip(left + x, bottom,
      element('h2', '', formatPeriod(cursor)), element('p', '', lines.join('\n')));
  }

  hideCursor() {
    if (!this.showsCursor) return;
    this.showsCursor = false;
    this.paintOverlay();
    hideTooltip();
  }
}
