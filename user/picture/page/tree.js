// The call tree. A node's children are worked out when first asked for, so it costs what is drawn.
import { CATEGORY, Tally } from './profile.js';
import { labelValue } from './selection.js';

/** @typedef {import('./profile.js').Func} Func */
/** @typedef {import('./selection.js').Facet} Facet */
/** @typedef {import('./selection.js').SampleSelection} SampleSelection */

export const NO_FUNCTION = -1;

export class CallNode {
  /**
   * @param {number} id A position in its tree's functions.
   * @param {CallNode | null} parent
   */
  constructor(id, parent) {
    this.id = id;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.total = new Tally();
    this.size = 0;
    /** Its range of the tree's samples. */
    this.first = 0;
    this.length = 0;
    /** @type {CallNode[] | null} */
    this.children = null;
  }

  /** The nodes from the root down to this one. */
  path() {
    const nodes = [];
    for (let node = /** @type {CallNode | null} */ (this); node; node = node.parent) {
      nodes.push(node);
    }
    return nodes.reverse();
  }
}

export class CallTree {
  /**
   * @param {SampleSelection} selection
   * @param {boolean} inverted
   * @param {Facet | undefined} facet Makes a first level of groups.
   * @param {number} from The function that chains start at, or NO_FUNCTION.
   */
  constructor(selection, inverted, facet, from) {
    const { profile } = selection;
    this.selection = selection;
    this.step = inverted ? -1 : 1;
    /** The profile's, then the root and the groups. */
    this.functions = [...profile.functions];
    this.root = new CallNode(this.addGroup('all'), null);
    this.groupOfLabels = facet && this.addGroups(facet);
    /** By sample, where in the frames its chain starts. */
    this.origins = new Int32Array(profile.size);
    this.samples = selection.samples.filter(sample => this.findOrigin(sample, from));
    for (const sample of this.samples) profile.count(this.root.total, sample);
    this.root.length = this.samples.length;
    this.root.size = selection.size(this.root.total);
    /** @type {(CallNode | null)[]} */
    this.childById = this.functions.map(() => null);
  }

  /** @param {string} name */
  addGroup(name) {
    const { colour } = this.selection.profile.header.palette[CATEGORY.other];
    return this.functions.push({ name, dso: '', category: CATEGORY.other, colour }) - 1;
  }

  /** @param {Facet} facet */
  addGroups(facet) {
    const ids = new Map([...facet.names].map(([value, name]) => [value, this.addGroup(name)]));
    return this.selection.profile.header.labelSets.map(
      labels => ids.get(labelValue(labels, facet.key)) || 0);
  }

  /**
   * @param {number} sample
   * @param {number} from
   */
  findOrigin(sample, from) {
    const { frames, starts } = this.selection.profile;
    const start = starts[sample], end = starts[sample + 1];
    for (let at = this.step > 0 ? start : end - 1; at >= start && at < end; at += this.step) {
      this.origins[sample] = at;
      if (from === NO_FUNCTION || frames[at] === from) return true;
    }
    return false;
  }

  /**
   * What follows a node of this depth in a sample's chain.
   * @param {number} sample
   * @param {number} depth
   */
  nextId(sample, depth) {
    const { frames, starts, labels } = this.selection.profile;
    if (this.groupOfLabels && !depth) return this.groupOfLabels[labels[sample]];
    const at = this.origins[sample] + this.step * (this.groupOfLabels ? depth - 1 : depth);
    return at >= starts[sample] && at < starts[sample + 1] ? frames[at] : NO_FUNCTION;
  }

  /**
   * Widest first.
   * @param {CallNode} node
   */
  childrenOf(node) {
    if (node.children) return node.children;
    const { selection, childById, functions } = this;
    const samples = this.samples.slice(node.first, node.first + node.length);
    const ids = new Int32Array(samples.length);
    const children = [];

    for (let i = 0; i < samples.length; i++) {
      const id = ids[i] = this.nextId(samples[i], node.depth);
      if (id === NO_FUNCTION) continue;
      let child = childById[id];
      if (!child) children.push(child = childById[id] = new CallNode(id, node));
      child.length++;
      selection.profile.count(child.total, samples[i]);
    }
    let end = node.first;
    for (const child of children) {
      child.first = end += child.length;
      child.size = selection.size(child.total);
    }
    // Samples that end here stay in the range, after those of the children.
    let last = node.first + node.length;
    for (let i = samples.length - 1; i >= 0; i--) {
      const child = ids[i] === NO_FUNCTION ? null : childById[ids[i]];
      this.samples[child ? --child.first : --last] = samples[i];
    }
    for (const child of children) childById[child.id] = null;
    return node.children = children.sort(
      (a, b) => b.size - a.size || compareNames(functions[a.id], functions[b.id]));
  }

  /**
   * As far as the ids lead.
   * @param {number[]} ids
   */
  follow(ids) {
    let node = this.root;
    for (const id of ids) {
      const child = this.childrenOf(node).find(each => each.id === id);
      if (!child) break;
      node = child;
    }
    return node;
  }
}

/**
 * @param {Func} a
 * @param {Func} b
 */
export function compareNames(a, b) {
  return a.name < b.name ? -1 : Number(a.name > b.name);
}
