// The call tree. A node's children are worked out when first asked for, so it costs what is drawn.
import { CATEGORY, Tally } from './profile.js';

/** @typedef {import('./groups.js').Grouping} Grouping */
/** @typedef {import('./profile.js').Func} Func */
/** @typedef {import('./selection.js').SampleSelection} SampleSelection */

/** @typedef {{name: string, samples: Int32Array}} Part */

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
   * @param {Grouping | undefined} grouping Makes a first level of groups.
   * @param {number} from The function that chains start at, or NO_FUNCTION.
   * @param {Part} [part] Without one, the tree has all of the selection's samples.
   */
  constructor(selection, inverted, grouping, from, part) {
    const { profile } = selection;
    this.selection = selection;
    this.step = inverted ? -1 : 1;
    /** The profile's, then the root and the groups. */
    this.functions = [...profile.functions];
    this.root = new CallNode(this.addGroup(part ? `zoom: ${part.name}` : 'all'), null);
    this.grouping = grouping;
    this.groupIds = grouping ? grouping.names.map(name => this.addGroup(name)) : [];
    /** By sample, where in the frames its chain starts. */
    this.origins = new Int32Array(profile.size);
    this.samples = (part || selection).samples.filter(sample => this.findOrigin(sample, from));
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

  /**
   * @param {number} sample
   * @param {number} from
   */
  findOrigin(sample, from) {
    const { frames, starts, ends } = this.selection.profile;
    const start = starts[sample], end = ends[sample];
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
    const { profile } = this.selection;
    const { frames, starts } = profile;
    if (this.grouping && !depth) return this.groupIds[this.grouping.groupOf(profile, sample)];
    const at = this.origins[sample] + this.step * (this.grouping ? depth - 1 : depth);
    return at >= starts[sample] && at < starts[sample + 1] ? frames[at] : NO_FUNCTION;
  }

  /** @param {CallNode} node */
  samplesOf(node) {
    return this.samples.slice(node.first, node.first + node.length);
  }

  /**
   * The samples of a node whose chain has one of some functions.
   * @param {CallNode} node
   * @param {Uint8Array} functions By id, 1 for those that are asked about.
   */
  tallyWith(node, functions) {
    const { profile } = this.selection;
    const { frames, starts, ends } = profile;
    const tally = new Tally();
    for (const sample of this.samplesOf(node)) {
      const end = this.step > 0 ? starts[sample + 1] : starts[sample] - 1;
      let at = this.origins[sample];
      while (at !== end && !functions[frames[at]]) at += this.step;
      let ofWaker = ends[sample];
      while (ofWaker < starts[sample + 1] && !functions[frames[ofWaker]]) ofWaker++;
      if (at !== end || ofWaker < starts[sample + 1]) profile.count(tally, sample);
    }
    return tally;
  }

  /**
   * Widest first.
   * @param {CallNode} node
   */
  childrenOf(node) {
    if (node.children) return node.children;
    const { selection, childById, functions } = this;
    const samples = this.samplesOf(node);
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
   * As far as the path leads.
   * @param {string} path Ids with dots between them.
   */
  follow(path) {
    let node = this.root;
    for (const id of path ? path.split('.').map(Number) : []) {
      if (this.selection.profile.hidden[id]) continue;
      const child = this.childrenOf(node).find(each => each.id === id);
      if (!child) break;
      node = child;
    }
    return node;
  }
}

/**
 * The tree of the samples that pass through one node of the tree in the opposite direction.
 * @param {SampleSelection} selection
 * @param {boolean} inverted
 * @param {Grouping | undefined} grouping
 * @param {number} from
 * @param {string} within The path to that node; '' for all samples.
 */
export function buildTree(selection, inverted, grouping, from, within) {
  if (!within) return new CallTree(selection, inverted, grouping, from);
  const opposite = new CallTree(selection, !inverted, grouping, from);
  const node = opposite.follow(within);
  const part = { name: opposite.functions[node.id].name, samples: opposite.samplesOf(node) };
  return new CallTree(selection, inverted, grouping, from, node.parent ? part : undefined);
}

/**
 * @param {Func} a
 * @param {Func} b
 */
export function compareNames(a, b) {
  return a.name < b.name ? -1 : Number(a.name > b.name);
}
