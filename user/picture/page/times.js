// When the samples' weight was spent, as picture/html_time.h describes it. Times are milliseconds
// from the recording's start, and a period holds its start and not its end.

/** @typedef {{start: number, end: number}} Period */
/** @typedef {{size: number, start: number}} SeriesHeader */

/**
 * @typedef {object} ProcessRecord
 * @property {number} pid
 * @property {number} parent
 * @property {number} [start] Where it was seen.
 * @property {number} [end]
 * @property {string} command
 * @property {string} commandLine
 */

/**
 * @typedef {object} TimeHeader
 * @property {SeriesHeader} kept
 * @property {SeriesHeader} [all]
 * @property {number} [epoch] The time 0 on the wall clock.
 * @property {number} resolution
 * @property {Period[]} recorded
 * @property {ProcessRecord[]} processes
 * @property {(Period & {headline: string})[]} periods Those that stand out, most striking first.
 */

const BLOCK_SIZE = 1024;

/**
 * What an event has spent after `elapsed` of its `length`. It rounds as profile/timeline.c does,
 * in two steps because the whole product is too large for a double.
 * @param {number} weight
 * @param {number} elapsed
 * @param {number} length
 */
function spentBy(weight, elapsed, length) {
  return Math.floor(weight / length) * elapsed + Math.floor(weight % length * elapsed / length);
}

/** Each gives a part of a sample's weight a period. They are in order of their starts. */
export class Events {
  /**
   * @param {SeriesHeader} header
   * @param {() => number} next
   */
  constructor({ size, start }, next) {
    this.size = size;
    this.starts = new Float64Array(size);
    this.lengths = new Uint32Array(size);
    this.samples = new Int32Array(size);
    this.weights = new Float64Array(size);
    this.weight = 0;
    for (let i = 0; i < size; i++) this.starts[i] = start += next();
    for (let i = 0; i < size; i++) this.lengths[i] = next();
    for (let i = 0; i < size; i++) this.samples[i] = next();
    for (let i = 0; i < size; i++) this.weight += this.weights[i] = next();
    /** The latest end in each block of events. Most blocks are wholly in a period or out of it. */
    this.blockEnds = new Float64Array(Math.ceil(size / BLOCK_SIZE)).fill(-Infinity);
    for (let i = 0; i < size; i++) {
      const block = Math.floor(i / BLOCK_SIZE);
      this.blockEnds[block] = Math.max(this.blockEnds[block], this.endOf(i));
    }
  }

  /** @param {number} event */
  endOf(event) {
    return this.starts[event] + this.lengths[event];
  }

  /**
   * Adds the weight in a period to each sample's sum, and returns all of it.
   * @param {Period} period
   * @param {Float64Array} sums
   */
  sumUp({ start, end }, sums) {
    let total = 0;
    this.blockEnds.forEach((blockEnd, block) => {
      const first = block * BLOCK_SIZE;
      if (blockEnd <= start || this.starts[first] >= end) return;
      const last = Math.min(first + BLOCK_SIZE, this.size);
      total += this.starts[first] >= start && blockEnd <= end ?
        this.sumWhole(first, last, sums) : this.sumParts(first, last, sums, start, end);
    });
    return total;
  }

  /**
   * @param {number} first
   * @param {number} last The event after the last.
   * @param {Float64Array} sums
   */
  sumWhole(first, last, sums) {
    const { samples, weights } = this;
    let total = 0;
    for (let i = first; i < last; i++) {
      sums[samples[i]] += weights[i];
      total += weights[i];
    }
    return total;
  }

  /**
   * @param {number} first
   * @param {number} last
   * @param {Float64Array} sums
   * @param {number} start
   * @param {number} end
   */
  sumParts(first, last, sums, start, end) {
    const { starts, lengths, samples, weights } = this;
    let total = 0;
    for (let i = first; i < last && starts[i] < end; i++) {
      const length = lengths[i], from = start - starts[i], to = end - starts[i];
      if (from >= length) continue;
      let weight = to < length ? spentBy(weights[i], to, length) : weights[i];
      if (from > 0) weight -= spentBy(weights[i], from, length);
      sums[samples[i]] += weight;
      total += weight;
    }
    return total;
  }
}

/** Weight over time, in bins of equal length. Adding costs the same however many bins it spans. */
export class Bins {
  /**
   * @param {Period} period
   * @param {number} count
   */
  constructor({ start, end }, count) {
    this.start = start;
    this.perMillisecond = count / (end - start);
    this.count = count;
    /** How much more each bin has than the one before. */
    this.steps = new Float64Array(count + 2);
  }

  /**
   * @param {number} start
   * @param {number} length
   * @param {number} weight
   */
  add(start, length, weight) {
    const from = (start - this.start) * this.perMillisecond, bins = length * this.perMillisecond;
    if (from + bins <= 0 || from >= this.count) return;
    this.step(Math.max(from, 0), weight / bins);
    this.step(Math.min(from + bins, this.count), -weight / bins);
  }

  /**
   * @param {number} position
   * @param {number} rate
   */
  step(position, rate) {
    const bin = Math.floor(position), late = rate * (position - bin);
    this.steps[bin] += rate - late;
    this.steps[bin + 1] += late;
  }

  sums() {
    const sums = new Float64Array(this.count);
    let sum = 0, largest = 0;
    for (let bin = 0; bin < this.count; bin++) {
      largest = Math.max(largest, sum += this.steps[bin]);
      // Rounding leaves a trace where there is nothing.
      sums[bin] = sum > largest * 1e-9 ? sum : 0;
    }
    return sums;
  }
}

/**
 * @param {Period} a
 * @param {Period} b
 */
export function overlaps(a, b) {
  return a.start < b.end && b.start < a.end;
}

/**
 * From one period to another, both included.
 * @param {Period} a
 * @param {Period} b
 * @returns {Period}
 */
export function spanning(a, b) {
  return { start: Math.min(a.start, b.start), end: Math.max(a.end, b.end) };
}

/**
 * The parts of a period in which nothing was recorded.
 * @param {TimeHeader} time
 * @param {Period} period
 * @returns {Period[]}
 */
export function findGaps({ recorded }, period) {
  return recorded.slice(1).map(({ start }, i) => ({ start: recorded[i].end, end: start }))
    .filter(gap => overlaps(gap, period));
}

/**
 * "START,STOP" in seconds, as `--time` takes it. Either may be left out.
 * @param {string} text
 * @param {Period} whole
 * @returns {Period | null}
 */
export function parsePeriod(text, whole) {
  const match = /^\s*(\d+\.?\d*|\.\d+)?\s*,\s*(\d+\.?\d*|\.\d+)?\s*$/.exec(text);
  if (!match) return null;
  const [start, end] = [whole.start, whole.end].map(
    (edge, i) => match[i + 1] ? Math.round(1000 * Number(match[i + 1])) : edge);
  return start < end && Number.isFinite(end) ? { start, end } : null;
}

/** @param {Period} period */
export function periodSetting({ start, end }) {
  return `${start / 1000},${end / 1000}`;
}
