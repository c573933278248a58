// Choosing a period on a chart: by dragging, or by moving a cursor with Shift held.
import { spanning } from './times.js';

/** @typedef {import('./times.js').Period} Period */

/**
 * @typedef {object} BrushListener
 * @property {(period: Period) => void} preview While it is being chosen.
 * @property {(period: Period, byKey: boolean) => void} choose
 */

/**
 * @typedef {object} Chart
 * @property {HTMLCanvasElement} canvas
 * @property {Period} cursor The step of time that the keys move.
 * @property {(event: MouseEvent) => Period} stepAt
 * @property {(event: MouseEvent) => void} hover
 * @property {(event: MouseEvent) => void} click
 * @property {(key: string) => boolean} press False for a key that it has no use for.
 * @property {() => void} showCursor
 * @property {() => void} hideCursor
 */

const DRAG_PIXELS = 3;

/**
 * @param {Chart} chart
 * @param {BrushListener} listener
 */
function listenToPointer(chart, listener) {
  const { canvas } = chart;
  /** @type {{x: number, y: number, anchor: Period, period?: Period} | undefined} */
  let drag;
  canvas.addEventListener('pointerdown', event => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, y: event.clientY, anchor: chart.stepAt(event) };
  });
  canvas.addEventListener('pointermove', event => {
    if (!drag) {
      chart.hover(event);
    } else if (drag.period ||
        Math.hypot(event.clientX - drag.x, event.clientY - drag.y) >= DRAG_PIXELS) {
      chart.hideCursor();
      listener.preview(drag.period = spanning(drag.anchor, chart.stepAt(event)));
    }
  });
  for (const type of /** @type {const} */ (['pointerup', 'pointercancel'])) {
    canvas.addEventListener(type, event => {
      if (drag && drag.period) listener.choose(drag.period, false);
      else if (drag && type === 'pointerup') chart.click(event);
      drag = undefined;
    });
  }
  canvas.addEventListener('pointerleave', () => chart.hideCursor());
}

/**
 * A held key repeats faster than a large profile is redrawn, so its release does the choosing.
 * @param {Chart} chart
 * @param {BrushListener} listener
 */
function listenToKeys(chart, listener) {
  const { canvas } = chart;
  /** @type {Period | undefined} */
  let anchor, /** @type {Period | undefined} */ pending;
  const finish = () => {
    if (pending) listener.choose(pending, true);
    pending = undefined;
  };
  canvas.addEventListener('keydown', event => {
    const { cursor } = chart;
    if (event.altKey || event.ctrlKey || event.metaKey || !chart.press(event.key)) return;
    event.preventDefault();
    chart.showCursor();
    anchor = event.shiftKey ? anchor || cursor : undefined;
    if (anchor) listener.preview(pending = spanning(anchor, chart.cursor));
  });
  canvas.addEventListener('keyup', finish);
  canvas.addEventListener('pointerdown', () => anchor = undefined);
  canvas.addEventListener('focus', () => canvas.matches(':focus-visible') && chart.showCursor());
  canvas.addEventListener('blur', () => {
    finish();
    anchor = undefined;
    chart.hideCursor();
  });
}

/**
 * @param {Chart} chart
 * @param {BrushListener} listener
 */
export function attachBrush(chart, listener) {
  listenToPointer(chart, listener);
  listenToKeys(chart, listener);
}
