// The tracks of threads and processes. Only those in view are painted, so there may be any number.
import { AXIS_HEIGHT, clamp, pointOn, roundLength, Surface } from './chart.js';
import { byId } from './dom.js';
import { RUNNING } from './threads.js';
import { findGaps } from './times.js';
import { hideTooltip, showTooltip } from './tooltip.js';
import { paintTrack, TRACK_HEIGHT } from './track_paint.js';
import { describeTrack } from './track_text.js';

/** @typedef {import('./threads.js').Thread} Thread */
/** @typedef {import('./threads.js').Track} Track */
/** @typedef {import('./timeline.js').Timeline} Timeline */
/** @typedef {import('./times.js').Period} Period */
/** @typedef {import('./track_text.js').Activity} Activity */

const MOST_LABEL_WIDTH = 230;
const KEY_STEPS = 200;

export class Tracks {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.pane = byId('tracks-pane');
    this.canvas = /** @type {HTMLCanvasElement} */ (byId('tracks'));
    /** @type {Track[]} */
    this.list = [];
    /** With `cursor`, what is under the pointer or where the keys have led. */
    this.row = 0;
    this.cursor = { start: 0, end: 1 };
    this.showsCursor = false;
    /** @type {{from: number, to: number, time: number} | undefined} The last wakeup followed. */
    this.wakeup = undefined;
    this.pane.addEventListener('scroll', () => this.paint());
  }

  labelWidth() {
    return Math.min(Math.round(this.canvas.clientWidth * 0.4), MOST_LABEL_WIDTH);
  }

  /** @param {number} time */
  xOf(time) {
    const { start, end } = this.timeline.axis, left = this.labelWidth();
    return left + (this.canvas.clientWidth - left) * clamp((time - start) / (end - start), 0, 1);
  }

  /** @param {number} row */
  yOf(row) {
    return AXIS_HEIGHT + row * TRACK_HEIGHT - Math.round(this.pane.scrollTop);
  }

  /** @param {Track[]} list */
  setList(list) {
    if (list === this.list) return;
    this.list = list;
    this.row = clamp(this.row, 0, list.length - 1);
    this.wakeup = undefined;
    byId('tracks-extent').style.height = `${AXIS_HEIGHT + list.length * TRACK_HEIGHT}px`;
  }

  /** @param {number} row */
  reveal(row) {
    const { pane } = this;
    const room = pane.clientHeight - AXIS_HEIGHT - TRACK_HEIGHT;
    pane.scrollTop = clamp(pane.scrollTop, row * TRACK_HEIGHT - room, row * TRACK_HEIGHT);
  }

  paint() {
    const { timeline, pane, list } = this;
    byId('tracks-view').style.height = `${pane.clientHeight}px`;
    const surface = new Surface(this.canvas), left = this.labelWidth();
    if (!surface.width) return;
    const first = Math.floor(pane.scrollTop / TRACK_HEIGHT);
    list.slice(first, first + surface.height / TRACK_HEIGHT + 1).forEach(
      (track, i) => paintTrack(surface, timeline, track, left, this.yOf(first + i)));
    for (const { start, end } of findGaps(timeline.time, timeline.axis)) {
      const x = this.xOf(start);
      surface.context.clearRect(x, 0, this.xOf(end) - x, surface.height);
    }
    surface.context.clearRect(0, 0, surface.width, AXIS_HEIGHT);
    surface.drawAxis(timeline.axis, left);
    if (!list.length) surface.context.fillText('No thread matches.', 4, 1.5 * AXIS_HEIGHT);
    this.paintOverlay();
  }

  paintOverlay() {
    const { range } = this.timeline;
    const surface = new Surface(/** @type {HTMLCanvasElement} */ (byId('tracks-overlay')));
    const { width, height, context } = surface, left = this.labelWidth();
    context.rect(0, AXIS_HEIGHT, width, height);
    context.clip();
    if (range) {
      const [from, to] = [range.start, range.end].map(time => Math.round(this.xOf(time)));
      surface.use('veil').fillRect(left, 0, from - left, height);
      context.fillRect(to, 0, width - to, height);
      for (const x of [from - 1, to - 1]) surface.use('accent').fillRect(x, 0, 2, height);
    }
    if (this.showsCursor) {
      const y = this.yOf(this.row);
      surface.use('note').strokeRect(0.5, y + 0.5, width - 1, TRACK_HEIGHT);
      context.fillRect(Math.round(this.xOf(this.cursor.start)), y, 1, TRACK_HEIGHT);
    }
    const wakeup = this.showsCursor && this.findWakeup() || this.wakeup;
    if (!wakeup) return;
    const x = Math.min(Math.round(this.xOf(wakeup.time)), width - 4);
    const [from, to] = [wakeup.from, wakeup.to].map(row => this.yOf(row) + TRACK_HEIGHT / 2);
    const head = from + 7 * Math.sign(to - from);
    surface.use('ink').fillRect(x - 1, head, 2, to - head);
    context.fill(new Path2D(`M${x} ${from}L${x - 4} ${head}h8z` +
      `M${x - 4} ${to}a4 4 0 0 0 8 0a4 4 0 0 0 -8 0`));
  }

  /**
   * The thread's event nearest to the cursor, if one is close. A long wait is recorded in parts,
   * of which only the last knows the waker.
   * @returns {Activity | undefined}
   */
  findActivity() {
    const { events, states, sampleLength } = this.timeline;
    const track = this.list[this.row], { start, end } = this.cursor;
    if (!track || track.threads.length !== 1) return undefined;
    const list = track.threads[0].events, middle = (start + end) / 2;
    let first = -1, least = (end - start) / 2 + sampleLength;
    list.forEach((event, at) => {
      const distance = Math.max(events.starts[event] - middle, middle - events.endOf(event));
      if (distance < least) [first, least] = [at, distance];
    });
    if (first < 0) return undefined;
    let last = first;
    /** @param {number} at */
    const goesOn = at => at >= 0 && at + 1 < list.length &&
      states[events.samples[list[at]]] !== RUNNING &&
      events.endOf(list[at]) === events.starts[list[at + 1]] &&
      this.timeline.isSameWait(events.samples[list[at]], events.samples[list[at + 1]]);
    while (goesOn(first - 1)) first--;
    while (goesOn(last)) last++;
    return {
      start: events.starts[list[first]],
      end: events.endOf(list[last]),
      sample: events.samples[list[last]],
    };
  }

  /** The rows of the wait at the cursor and of its waker, if that has a track. */
  findWakeup(activity = this.findActivity()) {
    if (!activity) return undefined;
    const labels = this.timeline.labelsOf(activity.sample);
    const process = this.timeline.processes.find(Number(labels.waker_pid), activity.end);
    const thread = process && process.threads.get(labels.waker_tid);
    /** @type {(track: Track) => boolean} */
    const isWaker = thread && thread.process.threads.size > 1 ?
      track => !track.isProcess && track.threads[0] === thread : track => track.process === process;
    const to = process ? this.list.findIndex(isWaker) : -1;
    return to < 0 ? undefined : { from: this.row, to, time: activity.end };
  }

  /** Moves the cursor to what the waker did just before. False if there is none to go to. */
  followWakeup() {
    const wakeup = this.findWakeup();
    if (!wakeup) return false;
    this.wakeup = wakeup;
    this.reveal(this.row = wakeup.to);
    this.cursor = { start: wakeup.time - 1, end: wakeup.time };
    return true;
  }

  /**
   * @param {number} time
   * @param {number} steps How many the axis has, roughly.
   * @returns {Period}
   */
  stepOf(time, steps) {
    const { axis } = this.timeline;
    const length = roundLength((axis.end - axis.start) / steps);
    const start = Math.floor(clamp(time, axis.start, axis.end - 1) / length) * length;
    return { start: Math.max(start, axis.start), end: Math.min(start + length, axis.end) };
  }

  /** @param {MouseEvent} event */
  stepAt(event) {
    const { start, end } = this.timeline.axis;
    const left = this.labelWidth(), pixels = this.canvas.clientWidth - left;
    const part = (pointOn(this.canvas, event).x - left) / pixels;
    return this.stepOf(start + part * (end - start), 2 * pixels);
  }

  /**
   * False where the pointer is on no track.
   * @param {MouseEvent} event
   */
  pointAt(event) {
    const { y } = pointOn(this.canvas, event);
    const row = Math.floor((y - this.yOf(0)) / TRACK_HEIGHT);
    if (y < AXIS_HEIGHT || !this.list[row]) return false;
    this.row = row;
    this.cursor = this.stepAt(event);
    return true;
  }

  /** @param {MouseEvent} event */
  isOnLabel(event) {
    return pointOn(this.canvas, event).x < this.labelWidth();
  }

  /** @param {MouseEvent} event */
  hover(event) {
    this.canvas.style.cursor = this.isOnLabel(event) ? 'pointer' : '';
    if (this.pointAt(event)) this.showCursor(this.isOnLabel(event));
    else this.hideCursor();
  }

  /** @param {MouseEvent} event */
  click(event) {
    const onTrack = this.pointAt(event);
    if (onTrack && this.isOnLabel(event)) this.timeline.toggleFilter(this.list[this.row]);
    else if (onTrack && this.followWakeup()) this.showCursor();
    else this.timeline.clearRange();
  }

  /** @param {string} key */
  press(key) {
    const { cursor, list, timeline } = this;
    const page = Math.floor(this.pane.clientHeight / TRACK_HEIGHT) - 2;
    const step = this.stepOf(cursor.start, KEY_STEPS);
    /** @type {Record<string, number | undefined>[]} */
    const [rows, times] = [
      { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page },
      { ArrowLeft: step.start - 1, ArrowRight: step.end, Home: -Infinity, End: Infinity },
    ];
    const down = rows[key], time = times[key];
    if (!list.length) return false;
    if (down !== undefined) this.reveal(this.row = clamp(this.row + down, 0, list.length - 1));
    else if (time !== undefined) this.cursor = this.stepOf(time, KEY_STEPS);
    else if (key === 'Enter') timeline.toggleFilter(list[this.row]);
    else if (key === 'w') this.followWakeup();
    else if (key === ' ') timeline.chooseWithin(this.findActivity() || list[this.row].process);
    else return false;
    return true;
  }

  showCursor(onLabel = false) {
    const track = this.list[this.row];
    if (!track) return;
    const activity = onLabel ? undefined : this.findActivity();
    // Below the pane, it covers no track.
    const { left, bottom } = this.canvas.getBoundingClientRect();
    this.showsCursor = true;
    this.paintOverlay();
    showTooltip(left + this.xOf(this.cursor.start), bottom,
      ...describeTrack(this.timeline, track, activity,
        Boolean(activity && this.findWakeup(activity))));
  }

  hideCursor() {
    if (!this.showsCursor) return;
    this.showsCursor = false;
    this.paintOverlay();
    hideTooltip();
  }
}
