// The threads and processes that have tracks, and the order in which they stand.
import { overlaps } from './times.js';

/** @typedef {import('./profile.js').Profile} Profile */
/** @typedef {import('./times.js').Events} Events */
/** @typedef {import('./times.js').ProcessRecord} ProcessRecord */
/** @typedef {import('./times.js').Period} Period */

/** The values of the label "state", in the order in which a track stacks them. */
export const STATES = ['running', 'runnable', 'disk', 'sleeping'];
export const RUNNING = 0;

/**
 * By sample, a position in STATES.
 * @param {Profile} profile
 */
export function findStates({ header, labels }) {
  const states = header.labelSets.map(({ state }) => Math.max(STATES.indexOf(state), RUNNING));
  return Uint8Array.from(labels, set => states[set]);
}

export class Thread {
  /**
   * @param {Process} process
   * @param {string} tid
   */
  constructor(process, tid) {
    this.process = process;
    this.tid = tid;
    /** @type {Record<string, string>} Those of its last event. */
    this.labels = {};
    /** @type {number[]} In order of their starts. */
    this.events = [];
    /** Its weight while running. */
    this.busy = 0;
    this.start = Infinity;
    this.end = -Infinity;
  }
}

export class Process {
  /** @param {ProcessRecord} record */
  constructor(record) {
    this.record = record;
    this.name = record.command;
    /** @type {Process | undefined} */
    this.parent = undefined;
    /** @type {Process[]} */
    this.children = [];
    /** @type {Map<string, Thread>} By tid. */
    this.threads = new Map();
    this.busy = 0;
    this.start = record.start === undefined ? -Infinity : record.start;
    this.end = record.end === undefined ? Infinity : record.end;
  }

  /** @param {string} tid */
  thread(tid) {
    const thread = this.threads.get(tid) || new Thread(this, tid);
    this.threads.set(tid, thread);
    return thread;
  }
}

/**
 * A row: one thread, a process without samples, or the heading of a process's threads.
 * @typedef {object} Track
 * @property {Process} process
 * @property {Thread[]} threads
 * @property {boolean} isProcess Otherwise it is one of several threads.
 * @property {number} depth
 */

/** @type {Record<string, ((a: Process, b: Process) => number) | undefined>} */
const FLAT_ORDERS = {
  busy: (a, b) => b.busy - a.busy,
  long: (a, b) => (b.end - b.start) - (a.end - a.start) || b.busy - a.busy,
};

export class Processes {
  /**
   * @param {Profile} profile
   * @param {Events} events
   * @param {ProcessRecord[]} records
   * @param {Uint8Array} states
   */
  constructor(profile, events, records, states) {
    /** @type {Map<number, Process[]>} Each list is in order of time, since pids are reused. */
    this.byPid = new Map();
    this.all = records.map(record => new Process(record)).sort((a, b) => a.start - b.start || 0);
    for (const process of this.all) {
      const { pid, parent } = process.record;
      // Only those that are listed already can be parents, so there is no cycle.
      process.parent = this.find(parent, process.start);
      this.byPid.set(pid, [...this.byPid.get(pid) || [], process]);
    }
    this.addEvents(profile, events, states);
    this.all.sort((a, b) => Math.max(a.start, 0) - Math.max(b.start, 0) || b.busy - a.busy);
    for (const process of this.all) {
      const threads = [...process.threads.values()].sort((a, b) => b.busy - a.busy);
      const main = process.threads.get(String(process.record.pid)) || threads[0];
      process.threads = new Map(threads.map(thread => [thread.tid, thread]));
      process.name = process.name || main && main.labels.comm || '[unknown]';
      if (process.parent) process.parent.children.push(process);
    }
  }

  /**
   * @param {number} pid
   * @param {number} time
   */
  find(pid, time) {
    const list = this.byPid.get(pid) || [];
    let at = list.length - 1;
    while (at > 0 && list[at].start > time) at--;
    return /** @type {Process | undefined} */ (list[at]);
  }

  /** @param {number} pid */
  addUnrecorded(pid) {
    const process = new Process({ pid, parent: 0, command: '', commandLine: '' });
    this.all.push(process);
    this.byPid.set(pid, [process]);
    return process;
  }

  /**
   * @param {Profile} profile
   * @param {Events} events
   * @param {Uint8Array} states
   */
  addEvents({ header, labels }, events, states) {
    /** @type {(Thread | undefined)[]} By label set, that of its last event. */
    const known = header.labelSets.map(() => undefined);
    for (let event = 0; event < events.size; event++) {
      const sample = events.samples[event], set = header.labelSets[labels[sample]];
      const start = events.starts[event];
      let thread = known[labels[sample]];
      if (!thread || start >= thread.process.end) {
        const pid = Number(set.pid) || 0;
        const process = this.find(pid, events.endOf(event) - 1) || this.addUnrecorded(pid);
        thread = known[labels[sample]] = process.thread(set.tid || '');
      }
      thread.labels = set;
      thread.events.push(event);
      thread.start = Math.min(thread.start, start);
      thread.end = Math.max(thread.end, events.endOf(event));
      if (states[sample] !== RUNNING) continue;
      thread.busy += events.weights[event];
      thread.process.busy += events.weights[event];
    }
  }

  /** Children follow their parent. It does not recurse, since a chain of forks may be long. */
  inTreeOrder() {
    const ordered = [], pending = this.all.filter(({ parent }) => !parent).reverse();
    for (let process; (process = pending.pop());) {
      ordered.push(process);
      for (let i = process.children.length; i--;) pending.push(process.children[i]);
    }
    return ordered;
  }

  /**
   * @param {Period} period Only what lived then is listed.
   * @param {string} order
   * @param {string} query Part of a name, id or command line.
   * @param {[string, string][]} wanted Labels' keys and values.
   * @returns {Track[]}
   */
  listTracks(period, order, query, wanted) {
    const compare = FLAT_ORDERS[order], lower = query.toLowerCase();
    /** @param {string} text */
    const isFound = text => text.toLowerCase().includes(lower);
    /** @type {Map<Process | undefined, number>} */
    const depths = new Map();
    /** @type {Track[]} */
    const tracks = [];
    for (const process of compare ? [...this.all].sort(compare) : this.inTreeOrder()) {
      const depth = !compare && depths.get(process.parent) || 0;
      const found = isFound(`${process.name} ${process.record.pid} ${process.record.commandLine}`);
      const threads = [...process.threads.values()].filter(thread => overlaps(thread, period) &&
        wanted.every(([key, value]) => thread.labels[key] === value) &&
        (found || isFound(`${thread.labels.comm} ${thread.tid}`)));
      // Most of a machine's processes are there throughout, and never run.
      const tells = process.start >= 0 || process.children.length > 0;
      const isListed = threads.length > 0 ||
        (tells && found && !wanted.length && overlaps(process, period));
      depths.set(process, depth + Number(isListed));
      if (!isListed) continue;
      tracks.push({ process, threads, isProcess: true, depth });
      for (const thread of process.threads.size > 1 ? threads : []) {
        tracks.push({ process, threads: [thread], isProcess: false, depth: depth + 1 });
      }
    }
    return tracks;
  }
}
