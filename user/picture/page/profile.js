// The profile, as picture/html_data.h describes it.
import { Events } from './times.js';

/**
 * A function, or the box of a group of samples.
 * @typedef {object} Func
 * @property {string} name
 * @property {string} [fullName] Where it differs.
 * @property {string} [bareName] Where it differs: without a qualifier or "(inlined)".
 * @property {boolean} [isScript] Of interpreted or JIT-compiled code.
 * @property {boolean} [ofWaker] It is "[woken by]", or stands on it.
 * @property {string} dso
 * @property {number} category A position in the palette.
 * @property {number} colour
 * @property {boolean} [unlisted] -S or --dsos leaves it out of the table.
 */

/**
 * @typedef {object} Header
 * @property {string} title
 * @property {string} caption
 * @property {{text: string, style: string, function?: number}[]} summary None in a comparison.
 * @property {string} unit
 * @property {boolean} inverted
 * @property {boolean} absolute
 * @property {number} percentLimit
 * @property {number} noiseStandardErrors
 * @property {number} frames
 * @property {{name: string, colour: number}[]} palette
 * @property {{samples: number, weight: number, count: number, thinningVariance: number}[]} sides
 *   Before, if any, and after.
 * @property {Record<string, string>[]} labelSets
 * @property {Func[]} functions
 * @property {import('./times.js').TimeHeader} [time]
 */

/** The values of picture/picture.h's `enum category` that are not looked up by function. */
export const CATEGORY = { other: 4, grew: 5, shrank: 6, unchanged: 7, wokenBy: 8 };

/** Weights and sample counts. A single profile has only `after`. */
export class Tally {
  constructor() {
    this.before = 0;
    this.after = 0;
    this.beforeCount = 0;
    this.afterCount = 0;
    /** In a comparison, what thinning adds to the variance of each count. */
    this.beforeThinning = 0;
    this.afterThinning = 0;
  }

  /**
   * @param {Tally} other
   * @param {number} [times] With -1 it subtracts.
   */
  add(other, times = 1) {
    this.before += times * other.before;
    this.after += times * other.after;
    this.beforeCount += times * other.beforeCount;
    this.afterCount += times * other.afterCount;
    this.beforeThinning += times * other.beforeThinning;
    this.afterThinning += times * other.afterThinning;
  }

  isEmpty() {
    return !this.before && !this.after;
  }
}

/** @param {Uint8Array} bytes */
function numberReader(bytes) {
  let at = 0;
  return () => {
    let number = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[at++];
      number += (byte & 127) * scale;
      if (!(byte & 128)) return number;
    }
  };
}

/**
 * The names that functions of more than one library have.
 * @param {Func[]} functions
 */
function findSharedNames(functions) {
  const lastDso = new Map(functions.map(({ name, dso }) => [name, dso]));
  return new Set(functions.filter(({ name, dso }) => lastDso.get(name) !== dso)
    .map(({ name }) => name));
}

export class Profile {
  /**
   * @param {Header} header
   * @param {Uint8Array} bytes
   */
  constructor(header, bytes) {
    const [first, second] = header.sides;
    this.header = header;
    this.functions = header.functions;
    this.sharedNames = findSharedNames(header.functions);
    this.isDiff = Boolean(second);
    /** Samples below this one are of the side before. */
    this.firstAfter = second ? first.samples : 0;
    this.size = first.samples + (second ? second.samples : 0);
    /** A sample's functions, root first, run from starts[sample] up to starts[sample + 1]. */
    this.frames = new Int32Array(header.frames);
    this.starts = new Int32Array(this.size + 1);
    /** Where a sample's own functions end, and those of its waker begin if it has one. */
    this.ends = new Int32Array(this.size);
    this.labels = new Int32Array(this.size);
    this.weights = new Float64Array(this.size);
    this.counts = new Float64Array(this.size);
    this.thinningVariances = new Float64Array(this.size);
    this.total = new Tally();
    this.total.after = (second || first).weight;
    this.total.afterCount = (second || first).count;
    if (second) {
      this.total.before = first.weight;
      this.total.beforeCount = first.count;
      this.total.beforeThinning = first.thinningVariance;
      this.total.afterThinning = second.thinningVariance;
    }
    /** By function, 1 where its frames were removed. */
    this.hidden = new Uint8Array(this.functions.length);
    const next = numberReader(bytes), { time } = header;
    this.readSamples(next);
    this.findEnds();
    this.events = time && new Events(time.kept, next);
    /** With those of the samples that `export` dropped, if shares are of them too. */
    this.allEvents = time && time.all && new Events(time.all, next);
  }

  /** @param {() => number} next */
  readSamples(next) {
    const { frames, starts } = this;
    for (let sample = 0, end = 0, previous = 0; sample < this.size; sample++) {
      const shared = next();
      frames.copyWithin(end, previous, previous + shared);
      previous = end;
      end += shared;
      for (let more = next(); more; more--) frames[end++] = next();
      starts[sample + 1] = end;
      this.labels[sample] = next();
      this.weights[sample] = next();
      this.counts[sample] = next();
      if (this.isDiff) this.thinningVariances[sample] = next();
    }
  }

  findEnds() {
    const { frames, starts, ends, functions } = this;
    for (let sample = 0; sample < this.size; sample++) {
      let end = starts[sample + 1];
      while (end > starts[sample] && functions[frames[end - 1]].ofWaker) end--;
      ends[sample] = end;
    }
  }

  /**
   * @param {Partial<Profile>} changes
   * @returns {Profile}
   */
  copyWith(changes) {
    return Object.assign(Object.create(Profile.prototype), this, changes);
  }

  /**
   * A copy in which a period stands for the whole, as with `--time`. Samples may weigh nothing.
   * @param {import('./times.js').Period} period
   */
  during(period) {
    const weights = new Float64Array(this.size), total = new Tally();
    if (this.events) total.after = this.events.sumUp(period, weights);
    if (this.allEvents) total.after = this.allEvents.sumUp(period, new Float64Array(1));
    return this.copyWith({ weights, total });
  }

  /**
   * A copy without the frames of some functions. Samples keep their numbers, and may be empty.
   * A waker with no frame left keeps its root.
   * @param {Uint8Array} hidden By function.
   * @returns {Profile}
   */
  without(hidden) {
    const frames = new Int32Array(this.frames.length), starts = new Int32Array(this.size + 1);
    for (let sample = 0, at = 0, end = 0; sample < this.size; starts[++sample] = end) {
      for (; at < this.starts[sample + 1]; at++) {
        if (!hidden[this.frames[at]]) frames[end++] = this.frames[at];
      }
      const wokenBy = this.ends[sample];
      if (wokenBy + 1 < at && frames[end - 1] === this.frames[wokenBy]) {
        frames[end++] = this.frames[wokenBy + 1];
      }
    }
    const copy = this.copyWith({ frames, starts, ends: new Int32Array(this.size), hidden });
    copy.findEnds();
    return copy;
  }

  /**
   * As count() for a range of an array of samples, but faster.
   * @param {Tally} tally
   * @param {Int32Array} samples
   * @param {number} first
   * @param {number} length
   */
  countAll(tally, samples, first, length) {
    const { weights, counts, isDiff } = this;
    let after = 0, afterCount = 0;
    for (let i = first; i < first + length; i++) {
      const sample = samples[i];
      if (isDiff) {
        this.count(tally, sample);
      } else {
        after += weights[sample];
        afterCount += counts[sample];
      }
    }
    tally.after += after;
    tally.afterCount += afterCount;
  }

  /**
   * @param {Tally} tally
   * @param {number} sample
   */
  count(tally, sample) {
    if (sample < this.firstAfter) {
      tally.before += this.weights[sample];
      tally.beforeCount += this.counts[sample];
      tally.beforeThinning += this.thinningVariances[sample];
    } else {
      tally.after += this.weights[sample];
      tally.afterCount += this.counts[sample];
      tally.afterThinning += this.thinningVariances[sample];
    }
  }
}

/** @param {string} base64 */
export async function loadProfile(base64) {
  const text = atob(base64);
  const compressed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) compressed[i] = text.charCodeAt(i);
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream('deflate'));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const newline = bytes.indexOf(10);
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, newline)));
  return new Profile(header, bytes.subarray(newline + 1));
}
