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
  constructor(id, parent, first = 0, length = 0) {
    this.id = id;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.total = new Tally();
    this.size = 0;
    /** Its range of the tree's samples. */
    this.first = first;
    this.length = length;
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
    this.origins = inverted ? profile.ends.map(end => end - 1) : profile.starts.slice();
    const { samples } = part || selection;
    this.samples = from === NO_FUNCTION ? samples.slice() :
      samples.filter(sample => this.findOrigin(sample, from));
    profile.countAll(this.root.total, this.samples, 0, this.samples.length);
    this.root.length = this.samples.length;
    this.root.size = selection.size(this.root.total);
    /** Working memory for splitting a node: by function, and by position among its samples. */
    this.places = new Int32Array(this.functions.length + 1);
    this.nextIds = new Int32Array(this.samples.length);
    this.spare = new Int32Array(this.samples.length);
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
      if (frames[at] === from) return true;
    }
    return false;
  }

  /**
   * Notes what follows a node in each of its samples' chains, and returns the distinct ids. Each
   * one's entry in `places`, where ids are shifted by one for NO_FUNCTION, gets its count.
   * @param {CallNode} node
   */
  findNextIds({ first, length, depth }) {
    const { samples, origins, nextIds, places, groupIds } = this;
    const { profile } = this.selection;
    const { frames, starts } = profile;
    const groups = depth ? undefined : this.grouping;
    const offset = this.step * (this.grouping ? depth - 1 : depth);
    const distinct = [];
    for (let i = 0; i < length; i++) {
      const sample = samples[first + i], at = origins[sample] + offset;
      const id = groups ? groupIds[groups.groupOf(profile, sample)] :
        at >= starts[sample] && at < starts[sample + 1] ? frames[at] : NO_FUNCTION;
      nextIds[i] = id;
      if (!places[id + 1]++) distinct.push(id);
    }
    return distinct;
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
    const { selection, functions, samples, places, nextIds, spare } = this;
    const ids = this.findNextIds(node), children = [];
    // Samples that end here keep a part of the range too.
    let place = 0;
    for (const id of ids) {
      const length = places[id + 1];
      if (id !== NO_FUNCTION) children.push(new CallNode(id, node, node.first + place, length));
      places[id + 1] = place;
      place += length;
    }
    if (ids.length > 1) {
      const { first, length } = node;
      for (let i = 0; i < length; i++) spare[places[nextIds[i] + 1]++] = samples[first + i];
      for (let i = 0; i < length; i++) samples[first + i] = spare[i];
    }
    for (const id of ids) places[id + 1] = 0;
    for (const child of children) {
      if (ids.length === 1) child.total.add(node.total);
      else selection.profile.countAll(child.total, samples, child.first, child.length);
      child.size = selection.size(child.total);
    }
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
function compareNames(a, b) {
  return a.name < b.name ? -1 : Number(a.name > b.name);
}
