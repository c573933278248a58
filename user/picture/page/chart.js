// What the heat map and the tracks share: a sharp canvas, and an axis of time.
import { formatMoment } from './format.js';

/** @typedef {import('./times.js').Period} Period */

export const AXIS_HEIGHT = 16;
const TICK_SPACING = 70;
/** In milliseconds. */
const ROUND_LENGTHS = [
  1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 30].map(seconds => seconds * 1000),
  ...[1, 2, 5, 10, 30, 60, 120, 360, 720, 1440].map(minutes => minutes * 60000),
];

/**
 * The shortest length of time that people count in and that is at least `least`.
 * @param {number} least
 */
export function roundLength(least) {
  const day = ROUND_LENGTHS[ROUND_LENGTHS.length - 1];
  return ROUND_LENGTHS.find(length => length >= least) || day * Math.ceil(least / day);
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/**
 * Where the pointer is on a canvas, also while it is dragged outside.
 * @param {HTMLCanvasElement} canvas
 * @param {MouseEvent} event
 */
export function pointOn(canvas, { clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

/** A canvas that was just cleared, in CSS pixels and with the theme's colours. */
export class Surface {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.style = getComputedStyle(canvas);
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.font = `11px ${this.style.fontFamily}`;
    this.context.textBaseline = 'middle';
  }

  /** @param {string} name Of a variable in the style sheet. */
  colour(name) {
    return this.style.getPropertyValue(`--${name}`);
  }

  /** @param {string} name */
  use(name) {
    this.context.fillStyle = this.context.strokeStyle = this.colour(name);
    return this.context;
  }

  /**
   * Along the top, from `left` to the right edge.
   * @param {Period} period
   * @param {number} left
   * @param {number} [leastStep]
   */
  drawAxis({ start, end }, left, leastStep = 1) {
    const scale = (this.width - left) / (end - start);
    const longest = this.context.measureText(formatMoment(end + 1)).width;
    const step = roundLength(Math.max(Math.max(TICK_SPACING, longest + 16) / scale, leastStep));
    const context = this.use('note');
    for (let time = Math.ceil(start / step) * step; time < end; time += step) {
      const x = Math.round(left + (time - start) * scale), text = formatMoment(time);
      context.fillRect(x, 3, 1, AXIS_HEIGHT - 3);
      if (x + 4 + context.measureText(text).width < this.width) {
        context.fillText(text, x + 4, AXIS_HEIGHT / 2);
      }
    }
  }
}
