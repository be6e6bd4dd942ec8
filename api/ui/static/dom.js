// Building blocks. Strings only ever become text nodes and attribute values.
import {address} from './address.js';
import {patch} from './patch.js';

const present = children => children.flat(Infinity).filter(child => child != null && child !== false);

// el('a.badge.good', {href, onclick}, ...children). The attributes may be left
// out. A child is a node, text, a list of children, or nothing.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith('on')) node[key] = value;
    else if (key === 'style') Object.assign(node.style, value);
    else if (value != null) node.setAttribute(key, value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...present(children));
  return node;
}

// refill is fill for a refresh: it changes only what differs, so selected text and the focus stay. It may copy the
// children rather than use them, so hold on to none. A data-key tells an element, or its table row, from its like.
export function refill(node, ...children) {
  const hadFocus = node.contains(document.activeElement), key = hadFocus && document.activeElement.dataset.key;
  patch(node, present(children).map(child => child instanceof Node ? child : new Text(child)));
  if (hadFocus && (!node.contains(document.activeElement) || document.activeElement.disabled)) {
    node.tabIndex = -1;
    ([...node.querySelectorAll('[data-key]:not(:disabled)')].find(next => next.dataset.key === key) ?? node).focus({preventScroll: true});
  }
  return node;
}

// reveal scrolls to a panel whose start is out of sight, as it is on a narrow screen. Call it when the user picks an item.
export function reveal(panel) {
  const {top} = panel.getBoundingClientRect();
  if (top < 0 || top > innerHeight * .7) panel.scrollIntoView();
}

// name keeps a name's direction marks from reordering the text around it, and a line from ending at its hyphens.
export function name(text) {
  const hyphenated = /^\S*[-/]\S*$/.test(text);
  return el(!hyphenated ? 'bdi' : text.length > 24 ? 'bdi.word' : 'bdi.word.short', text);
}

export const joined = items => items.map((item, i) => [i > 0 && ', ', item]);
export const hostLink = (host, place = '') => el('a', {href: address('fleet', {host}), 'data-key': `${place}/${host}`}, name(host));
// serverLink leads to the decisions on a server or a volume.
export const serverLink = (id, label = id) => el('a', {href: address('decisions', {q: id}), 'data-key': id}, name(label));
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

// On a narrow screen a table of many columns has its headings in each row.
export function table(headings, rows) {
  const label = i => typeof headings[i] === 'string' ? headings[i] : null;
  return el('div.scroll', el(headings.length > 2 ? 'table.wide' : 'table',
    el('thead', el('tr', headings.map(heading => el('th', {scope: 'col'}, heading)))),
    el('tbody', rows.map(cells => el('tr', cells.map((cell, i) => el('td', {'data-label': label(i)}, [cell])))))));
}
