// Paints one track: its label, its process's lifetime, and its states.
import { clamp } from './chart.js';
import { RUNNING, STATES } from './threads.js';
import { Bins } from './times.js';
import { trackLabel } from './track_text.js';

/** @typedef {import('./chart.js').Surface} Surface */
/** @typedef {import('./threads.js').Track} Track */
/** @typedef {import('./timeline.js').Timeline} Timeline */

export const TRACK_HEIGHT = 16;
const BAR_HEIGHT = TRACK_HEIGHT - 3;
const INDENT = 8;
const DEEPEST_INDENT = 8;
const FIGURE_WIDTH = 52;

/**
 * By state, its weight in each pixel. A sample stands for the time since the one before, and drawn
 * as an instant it would make a busy thread look idle.
 * @param {Timeline} timeline
 * @param {Track} track
 * @param {number} pixels
 */
function statesByPixel({ axis, events, states, isTime }, { threads }, pixels) {
  const bins = STATES.map(() => new Bins(axis, pixels));
  const { starts, lengths, samples, weights } = events;
  for (const thread of threads) {
    for (const event of thread.events) {
      const state = states[samples[event]];
      const length = isTime && state === RUNNING ?
        Math.max(lengths[event], weights[event] / 1e6) : lengths[event];
      bins[state].add(starts[event] + lengths[event] - length, length, weights[event]);
    }
  }
  return bins.map(each => each.sums());
}

/**
 * A pixel is shared among the states as its time was, and none that it has is left out.
 * @param {Surface} surface
 * @param {Timeline} timeline
 * @param {Track} track
 * @param {number} left
 * @param {number} top
 */
function paintStates(surface, timeline, track, left, top) {
  const { axis, isTime } = timeline;
  const pixels = surface.width - left;
  const byState = statesByPixel(timeline, track, pixels);
  const totals = byState[0].map((_, x) => byState.reduce((sum, sums) => sum + sums[x], 0));
  const busiest = Math.max(...byState[RUNNING]);
  const oneThread = isTime ? 1e6 * (axis.end - axis.start) / pixels : busiest;
  // The sum of a pool's states is nearly all sleep, so its heading shows only how much it ran.
  const isSum = track.threads.length > 1 && busiest > 0;
  const floors = new Uint8Array(pixels);
  byState.slice(0, isSum ? 1 : STATES.length).forEach((sums, state) => {
    const context = surface.use(STATES[state]);
    const heights = sums.map((sum, x) => sum && clamp(
      Math.round(BAR_HEIGHT * sum / Math.max(isSum ? busiest : totals[x], oneThread)),
      Number(floors[x] < BAR_HEIGHT), BAR_HEIGHT - floors[x]));
    for (let from = 0, to = 1; from < pixels; from = to++) {
      while (to < pixels && heights[to] === heights[from] && floors[to] === floors[from]) to++;
      if (!heights[from]) continue;
      context.fillRect(left + from, top + BAR_HEIGHT - floors[from], to - from, -heights[from]);
    }
    heights.forEach((height, x) => floors[x] += height);
  });
}

/**
 * @param {Surface} surface
 * @param {Timeline} timeline
 * @param {Track} track
 * @param {number} width
 * @param {number} middle
 */
function paintLabel(surface, timeline, track, width, middle) {
  const { name, detail, figure } = trackLabel(timeline, track, timeline.state.get('tracks'));
  const x = 4 + INDENT * Math.min(track.depth, DEEPEST_INDENT);
  const context = surface.use('note');
  if (figure) context.fillText(figure, width - 6 - context.measureText(figure).width, middle);
  context.save();
  context.beginPath();
  context.rect(0, 0, width - (figure ? FIGURE_WIDTH : 6), surface.height);
  context.clip();
  if (track.isProcess) context.font = `bold ${context.font}`;
  const after = x + context.measureText(name).width + 5;
  surface.use('ink').fillText(name, x, middle);
  context.font = context.font.replace('bold ', '');
  surface.use('note').fillText(detail.slice(0, width), after, middle);
  context.restore();
}

/**
 * @param {Surface} surface
 * @param {Timeline} timeline
 * @param {Track} track
 * @param {number} left Where the labels end.
 * @param {number} top
 */
export function paintTrack(surface, timeline, track, left, top) {
  const { axis } = timeline;
  const [from, to] = [track.process.start, track.process.end].map(time => Math.round(
    left + (surface.width - left) * clamp((time - axis.start) / (axis.end - axis.start), 0, 1)));
  if (timeline.isFilteredTo(track)) surface.use('chosen').fillRect(0, top, left, TRACK_HEIGHT);
  paintLabel(surface, timeline, track, left, top + TRACK_HEIGHT / 2 + 0.5);
  surface.use('alive').fillRect(from, top + 2, Math.max(to - from, 1), BAR_HEIGHT);
  paintStates(surface, timeline, track, left, top + 2);
}
