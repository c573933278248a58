// The flame graph. Its canvas is as large as its pane, and only the rows in view are painted.
import { byId, cssColour, element } from './dom.js';
import { CATEGORY, Tally } from './profile.js';
import { percentOf } from './selection.js';
import { placeTooltip } from './tooltip.js';
import { formatCount, formatPercent, formatTally } from './format.js';

/** @typedef {import('./tree.js').CallNode} CallNode */
/** @typedef {import('./tree.js').CallTree} CallTree */
/** @typedef {import('./search.js').Matches} Matches */
/** @typedef {{tree: CallTree, zoom: CallNode, chosen: number, matches: Matches | null}} Scene */

/**
 * @typedef {object} Box
 * @property {CallNode} node
 * @property {number} x
 * @property {number} width
 * @property {CallNode[]} [pruned] Siblings from `node` on, which are too narrow for a box each.
 */

const ROW_HEIGHT = 18;
const BASELINE = 13;
const LABEL_INSET = 3;
const MIN_WIDTH = 1;
const MIN_LABEL_COLUMNS = 3;
const CALLERS_IN_VIEW = 3;
const TOOLTIP_COLUMNS = 600;
const FAINTEST_CHANGE = 0.2;
const FADED = 0.7;
const LABEL_COLOUR = '#16181d';
export const MATCH_COLOUR = 0xf272dd;

/**
 * @param {number} from
 * @param {number} to
 * @param {number} amount
 */
function blend(from, to, amount) {
  return [0, 8, 16].reduce((colour, shift) => {
    const start = from >> shift & 255, end = to >> shift & 255;
    return colour | Math.round(start + (end - start) * amount) << shift;
  }, 0);
}

/**
 * @param {string} text
 * @param {number} columns
 */
function truncate(text, columns) {
  return text.length > columns ? `${text.slice(0, columns - 1)}\u2026` : text;
}

/**
 * Namespaces go first: "v8::in…" would be the label of every narrow box.
 * @param {string} name
 * @param {number} columns
 */
function truncateName(name, columns) {
  if (name.length <= columns || !name.includes('::')) return truncate(name, columns);
  const scope = name.indexOf('::', name.length - columns - 1);
  const rest = name.slice((scope < 0 ? name.lastIndexOf('::') : scope) + 2);
  // Room to spare goes to the end of the class's name: "run" alone could be anyone's.
  if (2 * rest.length < columns) return `\u2026${name.slice(1 - columns)}`;
  return rest.length < columns ? `\u2026${rest}` : truncate(rest, columns);
}

/** @param {number} length In CSS pixels. */
function toDevice(length) {
  return Math.round(length * devicePixelRatio);
}

/** @param {Box} box */
function boxTally({ node, pruned }) {
  if (!pruned) return node.total;
  const total = new Tally();
  for (const each of pruned) total.add(each.total);
  return total;
}

export class FlameGraph {
  /** @param {(node: CallNode) => void} onZoom */
  constructor(onZoom) {
    this.onZoom = onZoom;
    this.pane = byId('pane');
    this.canvas = /** @type {HTMLCanvasElement} */ (byId('flame'));
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
    this.scene = /** @type {Scene} */ ({});
    /** @type {Box[][]} By depth, from left to right. */
    this.rows = [];
    /** @type {Box | undefined} Under the pointer, or where the arrow keys have led. */
    this.cursor = undefined;
    this.width = 0;
  }

  /** Call it once there is a scene. */
  listen() {
    const { canvas, pane } = this;
    new ResizeObserver(() => this.show(this.scene)).observe(pane);
    pane.addEventListener('scroll', () => this.paint());
    canvas.addEventListener('mousemove', event =>
      this.point(this.boxAt(event), event.clientX, event.clientY));
    canvas.addEventListener('mouseleave', () => this.point(undefined));
    canvas.addEventListener('blur', () => this.point(undefined));
    canvas.addEventListener('focus', () => {
      if (canvas.matches(':focus-visible')) this.moveTo(this.zoomedBox());
    });
    canvas.addEventListener('click', event => {
      // After the first click of a double click, another box is under the pointer.
      if (event.detail <= 1) this.zoomTo(this.boxAt(event));
    });
    canvas.addEventListener('keydown', event => this.press(event));
  }

  /** @param {Scene} scene */
  show(scene) {
    const moved = scene.zoom !== this.scene.zoom;
    const searched = scene.matches !== this.scene.matches;
    this.scene = scene;
    if (moved || this.width !== this.canvas.clientWidth) {
      this.width = this.canvas.clientWidth;
      this.layOut();
      byId('extent').style.height = `${this.rows.length * ROW_HEIGHT}px`;
      this.point(undefined);
    }
    if (moved) this.scrollToRow(scene.zoom.depth);
    if (searched) this.revealMatches();
    this.paint();
  }

  /** Scrolling loses the reader's place, so it must show more than is in view already. */
  revealMatches() {
    const boxes = this.matchingBoxes();
    const rowsInView = this.rows.map(row => this.isInView(row[0]));
    const inView = boxes.filter(box => rowsInView[box.node.depth])
      .reduce((sum, box) => sum + box.width, 0);
    if (boxes.length && boxes[0].width > inView) this.scrollToRow(boxes[0].node.depth);
  }

  /** @param {number} depth */
  scrollToRow(depth) {
    this.pane.scrollTop = (depth - CALLERS_IN_VIEW) * ROW_HEIGHT;
  }

  /** @param {Box} box */
  isInView(box) {
    return this.topOf(box) >= 0 && this.topOf(box) + ROW_HEIGHT <= this.pane.clientHeight;
  }

  /** @param {Box} box */
  isMatch({ node, pruned }) {
    const { matches } = this.scene;
    return matches !== null && (pruned || [node]).some(({ id }) => matches.functions[id]);
  }

  /** Those within the zoom, widest first. */
  matchingBoxes() {
    return this.rows.slice(this.scene.zoom.depth).flat().filter(box => this.isMatch(box))
      .sort((a, b) => Number(Boolean(a.pruned)) - Number(Boolean(b.pruned)) || b.width - a.width);
  }

  moveToNextMatch() {
    const boxes = this.matchingBoxes();
    const next = boxes[(boxes.findIndex(box => box === this.cursor) + 1) % boxes.length];
    this.canvas.focus();
    this.moveTo(next);
  }

  layOut() {
    const { tree, zoom } = this.scene;
    const scale = this.width / zoom.size;
    /** @type {Box[][]} */
    const rows = zoom.size ? zoom.path().map(node => [{ node, x: 0, width: this.width }]) : [];
    for (let depth = zoom.depth; depth < rows.length; depth++) {
      /** @type {Box[]} */
      const row = [];
      for (const parent of rows[depth].filter(box => !box.pruned)) {
        const children = tree.childrenOf(parent.node);
        let x = parent.x, wide = 0;
        for (; wide < children.length && children[wide].size * scale >= MIN_WIDTH; wide++) {
          row.push({ node: children[wide], x, width: children[wide].size * scale });
          x += children[wide].size * scale;
        }
        const pruned = children.slice(wide);
        const width = pruned.reduce((sum, node) => sum + node.size * scale, 0);
        if (width >= MIN_WIDTH) row.push({ node: pruned[0], x, width, pruned });
      }
      if (row.length) rows.push(row);
    }
    this.rows = rows;
  }

  /** @param {Box} box */
  colourOf(box) {
    const { tree } = this.scene;
    const { header, isDiff } = tree.selection.profile;
    if (this.isMatch(box)) {
      return blend(MATCH_COLOUR, header.palette[CATEGORY.other].colour, box.pruned ? 0.5 : 0);
    }
    if (box.pruned) return header.palette[isDiff ? CATEGORY.unchanged : CATEGORY.other].colour;
    if (!isDiff) return tree.functions[box.node.id].colour;
    const trend = tree.selection.trend(box.node.total);
    return blend(header.palette[CATEGORY.unchanged].colour,
      header.palette[trend > 0 ? CATEGORY.grew : CATEGORY.shrank].colour,
      trend && FAINTEST_CHANGE + (1 - FAINTEST_CHANGE) * Math.abs(trend));
  }

  /** @param {Box} box */
  topOf(box) {
    return box.node.depth * ROW_HEIGHT - Math.round(this.pane.scrollTop);
  }

  paint() {
    const { canvas, context, pane } = this;
    const style = getComputedStyle(canvas);
    const height = pane.clientHeight;
    const first = Math.floor(pane.scrollTop / ROW_HEIGHT);
    canvas.style.height = `${height}px`;
    const size = { width: toDevice(this.width), height: toDevice(height) };
    if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.width, height);
    context.font = `11px ${style.getPropertyValue('--code')}`;
    context.strokeStyle = style.color;
    context.lineWidth = 1.5;
    const columnWidth = context.measureText('m').width;
    const rows = this.rows.slice(first, first + height / ROW_HEIGHT + 2);
    for (const row of rows) this.paintRow(row, columnWidth);
  }

  /**
   * A row has thousands of boxes and few labels, and each change of the context's state costs.
   * @param {Box[]} row
   * @param {number} columnWidth
   */
  paintRow(row, columnWidth) {
    const { context, scene } = this;
    const y = this.topOf(row[0]), ratio = devicePixelRatio;
    const shapes = row.map(box => {
      // Edges on whole pixels are sharp, and need no blending.
      const left = Math.round(box.x * ratio);
      const pixels = Math.round((box.x + box.width) * ratio) - left;
      return { box, x: left / ratio, width: (pixels - Number(pixels > 2)) / ratio };
    });
    let current = -1;
    context.globalAlpha = row[0].node.depth < scene.zoom.depth ? FADED : 1;
    for (const { box, x, width } of shapes) {
      const colour = this.colourOf(box);
      if (colour !== current) context.fillStyle = cssColour(current = colour);
      context.fillRect(x, y, width, ROW_HEIGHT - 1);
    }
    context.globalAlpha = 1;
    context.fillStyle = LABEL_COLOUR;
    for (const { box, x, width } of shapes) {
      const room = width - LABEL_INSET, columns = Math.floor(room / columnWidth);
      if (columns >= MIN_LABEL_COLUMNS) {
        const name = box.pruned ? '[...]' : scene.tree.functions[box.node.id].name;
        context.fillText(truncateName(name, columns), x + LABEL_INSET, y + BASELINE, room);
      }
      if (!box.pruned && box.node.id === scene.chosen) {
        context.strokeRect(x + 0.5, y + 0.5, Math.max(width - 1, 0.1), ROW_HEIGHT - 2);
      }
    }
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.pane.scrollTop) / ROW_HEIGHT)] || [];
    return row.find(box => offsetX >= box.x && offsetX < box.x + box.width);
  }

  /** @param {Box} box */
  describe(box) {
    const { selection, functions } = this.scene.tree;
    const { name, fullName, dso } = functions[box.node.id];
    const { parent } = box.node;
    const total = boxTally(box);
    const lines = [formatTally(selection, total)];
    if (parent && !selection.profile.isDiff) {
      lines[0] += `, ${formatPercent(percentOf(total.after, parent.total.after))} of its parent`;
    }
    if (dso && !box.pruned) lines.push(dso);
    const title = box.pruned ? `${formatCount(box.pruned.length, 'frame')} too narrow to draw` :
      truncate(fullName || name, TOOLTIP_COLUMNS);
    return [element('h2', '', title), element('p', '', lines.join('\n'))];
  }

  /**
   * Puts the cursor on a box, and its tooltip beside a point of the window.
   * @param {Box | undefined} box
   */
  point(box, x = 0, y = 0) {
    const tooltip = byId('tooltip');
    // The tooltip may be another chart's.
    if (!box && !this.cursor) return;
    if (box && box !== this.cursor) tooltip.replaceChildren(...this.describe(box));
    this.cursor = box;
    tooltip.hidden = byId('cursor').hidden = !box;
    if (!box) return;
    Object.assign(byId('cursor').style, {
      left: `${box.x}px`,
      top: `${box.node.depth * ROW_HEIGHT}px`,
      width: `${box.width}px`,
      height: `${ROW_HEIGHT}px`,
    });
    placeTooltip(x, y);
  }

  /** @param {Box | undefined} box */
  moveTo(box) {
    if (!box) return;
    if (!this.isInView(box)) this.scrollToRow(box.node.depth);
    const corner = this.canvas.getBoundingClientRect();
    this.point(box, corner.left + box.x, corner.top + this.topOf(box) + ROW_HEIGHT / 2);
  }

  /** @param {Box | undefined} box */
  zoomTo(box) {
    if (!box) return;
    const { node } = box;
    // Where their parent already fills the width, the widest of the narrow ones is next.
    this.onZoom(box.pruned && node.parent && node.parent !== this.scene.zoom ? node.parent : node);
  }

  zoomedBox() {
    return (this.rows[this.scene.zoom.depth] || [])[0];
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const box = this.cursor || this.zoomedBox();
    if (!box || event.altKey || event.ctrlKey || event.metaKey) return;
    const { node } = box;
    const [above, row, below] = [-1, 0, 1].map(step => this.rows[node.depth + step] || []);
    switch (event.key) {
    case 'ArrowUp':
      this.moveTo(above.find(each => each.node === node.parent));
      break;
    case 'ArrowDown':
      this.moveTo(below.find(each => each.node.parent === node));
      break;
    case 'ArrowLeft':
    case 'ArrowRight':
      this.moveTo(row[row.indexOf(box) + (event.key === 'ArrowLeft' ? -1 : 1)]);
      break;
    case 'Enter':
      this.zoomTo(box);
      this.moveTo(this.zoomedBox());
      break;
    default:
      return;
    }
    event.preventDefault();
  }
}
