// Controls that keep their value under a key of the view's state. Each calls changed() after a change, and a new
// choice or search goes back to the first page.
import {el} from './dom.js';

// choice is a radio group over {value: label}. The first is the default, which also stands in for an unknown value.
export function choice(state, key, label, options, changed) {
  const values = Object.keys(options), current = () => values.includes(state.get(key)) ? state.get(key) : values[0];
  const radio = value => el('input', {type: 'radio', name: label, value, checked: value === current() ? '' : null, onchange() {
    state.set({[key]: value === values[0] ? '' : value, marker: ''});
    changed();
  }});
  return {
    get value() { return current(); },
    node: el('div.choice', {role: 'radiogroup', 'aria-label': label}, values.map(value => el('label', radio(value), options[value]))),
  };
}

// search is a box whose whole text is one step for Back.
export function search(state, key, label, changed) {
  let typing = false;
  const node = el('input', {
    type: 'search', name: key, value: state.get(key), placeholder: label, 'aria-label': label, maxlength: 255, autocomplete: 'off',
    onblur() { typing = false; },
    oninput() {
      state.set({[key]: node.value.trim(), marker: ''}, {replace: typing});
      typing = true;
      changed();
    },
  });
  return {get value() { return state.get(key); }, node};
}

// pager walks a listing's pages. marker is that of the page to show, and buttons takes that of the next.
export function pager(state, changed) {
  const before = new Map();
  function button(text, key, marker) {
    return el('button', {type: 'button', 'data-key': key, disabled: marker == null ? '' : null, onclick() {
      if (key === 'next' && String(marker) !== state.get('marker')) before.set(String(marker), state.get('marker'));
      state.set({marker});
      changed();
    }}, text);
  }
  return {
    get marker() { return state.get('marker'); },
    buttons(next) {
      const {marker} = this;
      return (next != null || marker !== '') && el('div.row',
        button(marker && !before.has(marker) ? 'First' : 'Previous', 'previous', marker ? before.get(marker) ?? '' : null),
        button('Next', 'next', next));
    },
  };
}
