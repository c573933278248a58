// What the tracks say of a process, a thread and a moment.
import { element } from './dom.js';
import { formatCount, formatLength, formatMoment, formatPeriod, formatWeight } from './format.js';
import { RUNNING, STATES } from './threads.js';

/** @typedef {import('./threads.js').Process} Process */
/** @typedef {import('./threads.js').Track} Track */
/** @typedef {import('./timeline.js').Timeline} Timeline */
/** @typedef {import('./times.js').Period} Period */

/**
 * What a thread did at some time: a sample, or a whole wait, of which `sample` is the last part.
 * @typedef {Period & {sample: number}} Activity
 */

const SHOWN_FRAMES = 5;
const SYSTEM_CODE = /^(\[kernel\.kallsyms]|libc[.-]|libpthread|ld-musl)/;
/** As a compiler's driver names them. */
const TEMPORARY_FILE = /\/cc\w{6}\.\w+$/;
const COMMAND_LINE_COLUMNS = 500;

/**
 * What tells one `cc1` from the next: the files among its arguments, if it has any.
 * @param {string} commandLine
 */
function briefArguments(commandLine) {
  const words = commandLine.split(' ').slice(1);
  const files = words.filter(word => /^[^-].*\.\w+$/.test(word) && !TEMPORARY_FILE.test(word))
    .map(file => file.slice(file.lastIndexOf('/') + 1));
  return (files.length ? [...new Set(files)] : words).join(' ');
}

/**
 * @param {Timeline} timeline
 * @param {Track} track
 * @param {string} order
 */
export function trackLabel(timeline, { process, threads, isProcess }, order) {
  const { busy } = isProcess ? process : threads[0];
  const lifetime = process.end - process.start;
  const weight = timeline.isTime ? formatLength(busy / 1e6) : formatWeight(timeline, busy);
  return {
    name: isProcess ? process.name : threads[0].labels.comm || '',
    detail: isProcess ? briefArguments(process.record.commandLine) ||
      String(process.record.pid || '') : threads[0].tid,
    figure: order !== 'long' ? busy && weight :
      isProcess && Number.isFinite(lifetime) && formatLength(lifetime),
  };
}

/** @param {Process} process */
function describeLife({ start, end, parent, record }) {
  const parts = [];
  if (start >= 0 && Number.isFinite(end)) parts.push(`lived ${formatPeriod({ start, end })}`);
  else if (start >= 0) parts.push(`started at ${formatMoment(start)}`);
  else if (Number.isFinite(end)) parts.push(`ended at ${formatMoment(end)}`);
  if (record.parent) parts.push(`child of ${parent ? parent.name : 'process'} (${record.parent})`);
  return parts;
}

/**
 * The innermost frames, from the call that left the program for the C library or the kernel.
 * @param {Timeline} timeline
 * @param {number} from A position in the profile's frames.
 * @param {number} to
 */
function describeFrames({ profile }, from, to) {
  const all = [...profile.frames.subarray(from, to)].map(id => profile.functions[id]).reverse();
  const first = Math.max(all.findIndex(({ dso }) => !SYSTEM_CODE.test(dso)) - 1, 0);
  return element('p', 'frames', all.slice(first, first + SHOWN_FRAMES)
    .map(({ name }) => name).join(' \u2190 '));
}

/**
 * @param {Timeline} timeline
 * @param {Activity} activity
 * @param {boolean} leadsOn The waker has a track.
 */
function describeActivity(timeline, activity, leadsOn) {
  const { sample } = activity;
  const { starts, ends } = timeline.profile;
  const { lock, waker, waker_tid: tid } = timeline.labelsOf(sample);
  const state = timeline.states[sample];
  const lines = [
    element('p', 'moment', state === RUNNING ? `running at ${formatMoment(activity.start)}` :
      `${STATES[state]} ${formatPeriod(activity)}${lock ? `, on ${lock}` : ''}`),
    describeFrames(timeline, starts[sample], ends[sample]),
  ];
  if (ends[sample] === starts[sample + 1]) return lines;
  const who = [waker, tid && `(${tid})`].filter(Boolean).join(' ');
  return [...lines,
    element('p', 'moment', `woken by ${who}${leadsOn ? ': click or w goes there' : ''}`),
    describeFrames(timeline, ends[sample] + 1, starts[sample + 1])];
}

/**
 * @param {Timeline} timeline
 * @param {Track} track
 * @param {Activity | undefined} activity
 * @param {boolean} leadsOn
 */
export function describeTrack(timeline, { process, threads, isProcess }, activity, leadsOn) {
  const { pid } = process.record, commandLine = isProcess ? process.record.commandLine : '';
  const { busy } = isProcess ? process : threads[0];
  const name = pid ? `${process.name} (${pid})` : process.name;
  const facts = isProcess ? describeLife(process) : [`thread of ${name}`];
  if (isProcess && process.threads.size > 1) {
    facts.push(formatCount(process.threads.size, 'thread'));
  }
  if (busy) facts.push(`${timeline.isTime ? 'ran' : 'weighs'} ${formatWeight(timeline, busy)}`);
  return [
    element('h2', '', isProcess ? name : `${threads[0].labels.comm || ''} (${threads[0].tid})`),
    element('p', 'note', facts.join(' \u00b7 ')),
    element('p', 'frames', commandLine.length > COMMAND_LINE_COLUMNS ?
      `${commandLine.slice(0, COMMAND_LINE_COLUMNS)}\u2026` : commandLine),
    ...activity ? describeActivity(timeline, activity, leadsOn) : [],
  ].filter(line => line.textContent);
}
