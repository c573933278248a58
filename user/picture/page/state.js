// What is being looked at. It lives in the URL's fragment, so a link or Back brings it back.

/** @typedef {Record<string, string>} Settings */

export class ViewState {
  /**
   * @param {Settings} defaults Settings that it lacks are ''.
   * @param {() => void} onChange
   */
  constructor(defaults, onChange) {
    this.defaults = defaults;
    this.onChange = onChange;
    this.settings = new URLSearchParams(location.hash.slice(1));
    addEventListener('hashchange', () => {
      this.settings = new URLSearchParams(location.hash.slice(1));
      onChange();
    });
  }

  /** @param {string} key */
  get(key) {
    const value = this.settings.get(key);
    return value === null ? this.defaults[key] || '' : value;
  }

  /**
   * @param {Settings} changes
   * @param {boolean} [isStep] Back undoes it. Each typed letter is not worth a step.
   */
  set(changes, isStep = true) {
    const earlier = String(this.settings);
    for (const [key, value] of Object.entries(changes)) {
      if (value === (this.defaults[key] || '')) this.settings.delete(key);
      else this.settings.set(key, value);
    }
    if (String(this.settings) === earlier) return;
    this.onChange();
    history[isStep ? 'pushState' : 'replaceState'](null, '', `#${this.settings}`);
  }
}

/**
 * Remembers the last result, and makes a new one only when an argument is another.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...inputs: Arguments) => Result} make
 * @returns {(...inputs: Arguments) => Result}
 */
export function memoized(make) {
  /** @type {{inputs: Arguments, result: Result} | undefined} */
  let last;
  return (...inputs) => {
    if (!last || last.inputs.some((input, i) => input !== inputs[i])) {
      last = { inputs, result: make(...inputs) };
    }
    return last.result;
  };
}
