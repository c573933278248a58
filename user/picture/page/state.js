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
    /** The setting that was last changed, if that was by typing. */
    this.typedKey = '';
    addEventListener('hashchange', () => {
      this.settings = new URLSearchParams(location.hash.slice(1));
      this.typedKey = '';
      onChange();
    });
  }

  /** @param {string} key */
  get(key) {
    const value = this.settings.get(key);
    return value === null ? this.defaults[key] || '' : value;
  }

  /**
   * One step, which Back undoes.
   * @param {Settings} changes
   * @param {string} [typedKey] Letters typed into this setting one after another are one step.
   */
  set(changes, typedKey = '') {
    const earlier = String(this.settings);
    for (const [key, value] of Object.entries(changes)) {
      if (value === (this.defaults[key] || '')) this.settings.delete(key);
      else this.settings.set(key, value);
    }
    if (String(this.settings) === earlier) return;
    const continues = typedKey && typedKey === this.typedKey;
    this.typedKey = typedKey;
    this.onChange();
    history[continues ? 'replaceState' : 'pushState'](null, '', `#${this.settings}`);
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
