// The tooltip of the flame graph and of the charts of time.
import { byId } from './dom.js';

const TOOLTIP_OFFSET = 14;

/**
 * Puts it beside a point of the window, and all of it inside the window.
 * @param {number} x
 * @param {number} y
 */
export function placeTooltip(x, y) {
  const tooltip = byId('tooltip');
  const { clientWidth, clientHeight } = document.documentElement;
  // Near the right edge it would be measured with its lines wrapped.
  tooltip.style.left = '0';
  const { width, height } = tooltip.getBoundingClientRect();
  const below = y + TOOLTIP_OFFSET;
  const top = below + height <= clientHeight ? below : y - TOOLTIP_OFFSET - height;
  tooltip.style.left = `${Math.max(0, Math.min(x + TOOLTIP_OFFSET, clientWidth - width))}px`;
  tooltip.style.top = `${Math.max(0, Math.min(top, clientHeight - height))}px`;
}

/**
 * @param {number} x
 * @param {number} y
 * @param {HTMLElement[]} content
 */
export function showTooltip(x, y, ...content) {
  byId('tooltip').replaceChildren(...content);
  byId('tooltip').hidden = false;
  placeTooltip(x, y);
}

export function hideTooltip() {
  byId('tooltip').hidden = true;
}
