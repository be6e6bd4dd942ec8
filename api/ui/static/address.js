// The address, #view?name=value, holds all that a view shows. Back, Forward and links open the view afresh from it.

// address leaves empty values out.
export function address(view, values = {}) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value || value === 0)).toString();
  return `#${view}${query && '?'}${query}`;
}

export function readAddress() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  return {view, values: Object.fromEntries(new URLSearchParams(query))};
}

// ViewState is an open view's values. Changing them changes the address and draws nothing.
export class ViewState {
  #view;
  #values;
  #signal;

  constructor(view, values, signal) {
    [this.#view, this.#values, this.#signal] = [view, values, signal];
  }

  // get returns '' for a value that is absent.
  get(key) { return String(this.#values[key] ?? ''); }

  // link is the address with some values changed. An empty one is removed.
  link(changes) { return address(this.#view, {...this.#values, ...changes}); }

  // set makes a step that Back undoes. replace makes none, which suits typing and arrow keys.
  set(changes, {replace = false} = {}) {
    const before = this.link(), after = this.link(changes);
    Object.assign(this.#values, changes);
    if (after !== before && !this.#signal.aborted) history[replace ? 'replaceState' : 'pushState'](null, '', after);
  }
}
