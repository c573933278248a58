// Making and finding elements. Text only ever enters the page as text nodes.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {number} colour 0xRRGGBB */
export function cssColour(colour) {
  return `#${colour.toString(16).padStart(6, '0')}`;
}

/** @param {number} colour */
export function swatch(colour) {
  const made = element('span', 'swatch');
  made.style.background = cssColour(colour);
  return made;
}
