// Building blocks. Strings only ever become text nodes and attribute values.

// el('a.badge.good', {href, onclick}, ...children). The attributes may be left
// out. A child is a node, text, a list of children, or nothing.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith('on')) node.addEventListener(key.slice(2), value);
    else if (key === 'style') Object.assign(node.style, value);
    else if (value != null) node.setAttribute(key, value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(child => child != null && child !== false));
  return node;
}

// refill is fill that keeps the keyboard's place, known by its data-key. If
// that is gone, the node itself takes the focus.
export function refill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(node, children);
  if (!key) return;
  node.tabIndex = -1;
  ([...node.querySelectorAll('[data-key]:not(:disabled)')].find(next => next.dataset.key === key) ?? node).focus({preventScroll: true});
}

// name keeps a name's direction marks from reordering the text around it.
export const name = text => el('bdi', text);
export const joined = items => items.map((item, i) => [i > 0 && ', ', item]);
export const address = (view, params) => `#${view}?${new URLSearchParams(params)}`;
export const hostLink = (host, place = '') => el('a', {href: address('fleet', {host}), 'data-key': `${place}/${host}`}, name(host));
export const badge = (tone, text) => el(`span.badge.${tone}`, text);
export const notice = (tone, ...text) => el(`p.notice.${tone}`, {role: tone === 'bad' ? 'alert' : null}, text);
export const empty = (title, ...advice) => el('p.empty', el('strong', title), advice);
export const card = (title, ...body) => el('section.card', title && el('h2', title), body);
export const part = (title, ...body) => el('div.stack.tight', el('h3', title), body);
export const stat = (title, figure, ...more) => el('div.card', el('h3', title), el('p.figure', figure), more);
export const field = (label, control, help) => el('label.field', label, control, help && el('small', help));

// facts lists those of the named values that are not empty.
export function facts(values) {
  return el('dl', Object.entries(values).filter(([, value]) => value && value.length !== 0)
    .map(([term, value]) => [el('dt', term), el('dd', value)]));
}

export function table(headings, rows) {
  return el('div.scroll', el('table',
    el('thead', el('tr', headings.map(heading => el('th', {scope: 'col'}, heading)))),
    el('tbody', rows.map(cells => el('tr', cells.map(cell => el('td', [cell])))))));
}

// choice is a radio group over {value: label}, with the first chosen.
export function choice(label, options, change) {
  return el('div.choice', {role: 'radiogroup', 'aria-label': label}, Object.entries(options).map(([value, text], i) =>
    el('label', el('input', {type: 'radio', name: label, value, checked: i === 0 ? '' : null, onchange: () => change(value)}), text)));
}

// pager walks a listing's pages. Its marker is that of the page to show.
export function pager(turned) {
  const markers = [];
  const button = (text, enabled, turn) =>
    el('button', {type: 'button', 'data-key': text, disabled: enabled ? null : '', onclick: () => { turn(); turned(); }}, text);
  return {
    get marker() { return markers.at(-1); },
    reset() { markers.length = 0; },
    buttons: next => (next != null || markers.length > 0) && el('div.row',
      button('Previous', markers.length > 0, () => markers.pop()),
      button('Next', next != null, () => markers.at(-1) === next || markers.push(next))),
  };
}
