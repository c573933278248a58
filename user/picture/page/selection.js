// The samples that the page's filters keep, and shares and changes among them.
import { Tally } from './profile.js';

/** @typedef {import('./profile.js').Profile} Profile */

/**
 * A label that tells samples apart.
 * @typedef {object} Facet
 * @property {string} key
 * @property {string} title
 * @property {Map<string, string>} names What each value is called, heaviest first.
 */

const FACET_TITLES = {
  comm: 'command',
  pid: 'process',
  tid: 'thread',
  state: 'state',
  container: 'container',
  pod: 'pod',
  cgroup: 'cgroup',
  lock: 'lock',
  waker: 'waker',
};

/**
 * @param {Record<string, string>} labels
 * @param {string} key
 */
export function labelValue(labels, key) {
  return labels[key] || '[none]';
}

/**
 * The facets that have more than one value. Ids mean nothing across two recordings.
 * @param {Profile} profile
 * @returns {Facet[]}
 */
export function findFacets(profile) {
  const sets = profile.header.labelSets.map(labels => ({ labels, weight: 0 }));
  profile.labels.forEach((set, sample) => sets[set].weight += profile.weights[sample]);
  const used = sets.filter(set => set.weight).sort((a, b) => b.weight - a.weight);

  return Object.entries(FACET_TITLES).map(([key, title]) => {
    const isId = key === 'pid' || key === 'tid';
    /** @type {Map<string, {name: string, weight: number}>} */
    const values = new Map();
    for (const { labels, weight } of isId && profile.isDiff ? [] : used) {
      const value = labelValue(labels, key);
      const name = isId && labels.comm ? `${labels.comm} (${value})` : value;
      const entry = values.get(value) || { name, weight: 0 };
      entry.weight += weight;
      values.set(value, entry);
    }
    const sorted = [...values].sort((a, b) => b[1].weight - a[1].weight);
    return { key, title, names: new Map(sorted.map(([value, { name }]) => [value, name])) };
  }).filter(facet => facet.names.size > 1);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percentOf(part, whole) {
  return whole ? 100 * part / whole : 0;
}

/** @typedef {{weight: number, count: number, thinning: number}} Side */

/**
 * @param {Tally} tally
 * @returns {Side[]} Before and after.
 */
function sidesOf(tally) {
  return [
    { weight: tally.before, count: tally.beforeCount, thinning: tally.beforeThinning },
    { weight: tally.after, count: tally.afterCount, thinning: tally.afterThinning },
  ];
}

/** @param {Side} side */
function effectiveCount({ count, thinning }) {
  return count * count / (count + thinning);
}

/** @param {Side} side */
function weightVariance(side) {
  return side.count ? side.weight ** 2 / effectiveCount(side) : 0;
}

/**
 * @param {Side} part
 * @param {Side} total
 */
function shareVariance(part, total) {
  const share = part.weight / total.weight;
  const rest = {
    weight: total.weight - part.weight,
    count: total.count - part.count,
    thinning: total.thinning - part.thinning,
  };
  return ((1 - share) ** 2 * weightVariance(part) + share ** 2 * weightVariance(rest)) /
    total.weight ** 2;
}

/** Its arithmetic is that of graph/change.c, which gives the reasons. */
export class SampleSelection {
  /**
   * @param {Profile} profile
   * @param {[string, string][]} wanted Labels' keys and values.
   * @param {boolean} relative Shares are of what is kept.
   */
  constructor(profile, wanted, relative) {
    const keeps = profile.header.labelSets.map(
      set => wanted.every(([key, value]) => labelValue(set, key) === value));
    const { labels, starts, ends, weights } = profile;
    const samples = new Int32Array(profile.size);
    let count = 0;
    this.profile = profile;
    this.isFiltered = wanted.length > 0;
    this.kept = new Tally();
    for (let sample = 0; sample < profile.size; sample++) {
      if (!weights[sample]) continue;
      if (keeps[labels[sample]] && starts[sample] < ends[sample]) samples[count++] = sample;
      else this.isFiltered = true;
    }
    profile.countAll(this.kept, samples, 0, count);
    this.samples = samples.subarray(0, count);
    this.total = relative && this.isFiltered ? this.kept : profile.total;
    /** The weight after that stands for 100% when the sides are compared. */
    this.afterScale = (profile.header.absolute && this.total.before) || this.total.after;
  }

  /**
   * How wide it is drawn, in no particular unit.
   * @param {Tally} tally
   */
  size(tally) {
    return percentOf(tally.before, this.total.before) + percentOf(tally.after, this.afterScale);
  }

  /** @param {Tally} tally */
  points(tally) {
    const first = this.total.before, second = this.afterScale;
    if (!first || !second) return percentOf(tally.after, second) - percentOf(tally.before, first);
    // Nine samples against none is exactly at the limit of noise, so it must round as `diff` does.
    return 100 * (tally.after * first - tally.before * second) / (first * second);
  }

  /**
   * From -1, vanished, to 1, new; 0 within noise.
   * @param {Tally} tally
   */
  trend(tally) {
    const larger = Math.max(percentOf(tally.after, this.afterScale),
      percentOf(tally.before, this.total.before));
    return larger && !this.withinNoise(tally) ? this.points(tally) / larger : 0;
  }

  /** @param {Tally} tally */
  withinNoise(tally) {
    const errors = this.profile.header.noiseStandardErrors;
    return this.total.beforeCount > 0 && this.total.afterCount > 0 &&
      Math.abs(this.points(tally)) / 100 <= errors * Math.sqrt(this.variance(tally));
  }

  /** @param {Tally} tally */
  variance(tally) {
    const [before, after] = sidesOf(tally), [first, second] = sidesOf(this.total);
    if (this.profile.header.absolute) {
      return (weightVariance(before) + weightVariance(after)) / first.weight ** 2;
    }
    const pooled = (before.count + after.count) / (first.count + second.count);
    return Math.max(
      pooled * (1 - pooled) * (1 / effectiveCount(first) + 1 / effectiveCount(second)),
      shareVariance(before, first) + shareVariance(after, second));
  }
}
