// A grid of cells on one canvas, under a heading for each group. The cursor is
// an element of its own, so that moving it draws nothing.
import {el} from './dom.js';

const largest = 74, smallest = 3, wantedHeight = 600, headingHeight = 24, namedFrom = 52;
// A cell of this pitch has room for a figure. Up to so many cells all get one, however tall the map becomes.
const figuredFrom = 30, mostFigured = 600;

// layOut picks the largest cell at which the groups fit, and gives each its rows.
function layOut(groups, width) {
  const least = groups.reduce((sum, group) => sum + group.items.length, 0) <= mostFigured ? figuredFrom : smallest;
  for (let pitch = largest; ; pitch--) {
    const columns = Math.max(1, Math.floor(width / pitch)), rows = [], headings = [];
    const needed = groups.reduce((sum, group) => sum + headingHeight + pitch * Math.ceil(group.items.length / columns), 0);
    if (needed > wantedHeight && pitch > least) continue;
    let y = 0;
    for (const {title, items} of groups) {
      headings.push({title, y, row: rows.length});
      y += headingHeight;
      for (let at = 0; at < items.length; at += columns, y += pitch) rows.push({y, items: items.slice(at, at + columns)});
    }
    return {pitch, side: pitch - (pitch > 40 ? 4 : pitch > 24 ? 2 : pitch > 4 ? 1 : 0), rows, headings, width, height: y};
  }
}

// shorten keeps the end of a host's short name, where names differ.
function shorten(context, text, width) {
  let letters = [...text.split('.')[0]].slice(-24), cut = '';
  while (letters.length > 1 && context.measureText(cut + letters.join('')).width > width) [letters, cut] = [letters.slice(1), '…'];
  return cut + letters.join('');
}

export class Heatmap {
  #canvas = el('canvas', {'aria-hidden': true});
  #cursor = el('div.cursor', {hidden: ''});
  #layout = layOut([], 0);
  #groups = [];
  #cells;
  #selected;
  #select;

  // select(item, byKey) is told of a click or a key, and hover(item) of the pointer.
  constructor({label, signal, select, hover}) {
    this.#select = select;
    this.node = el('div.heatmap', {
      tabindex: 0, role: 'application', 'aria-label': label,
      onkeydown: event => this.#key(event),
      onclick: event => this.#choose(this.#itemAt(event)),
      onpointermove: event => hover(this.#itemAt(event)),
      onpointerleave: () => hover(undefined),
    }, this.#canvas, this.#cursor);
    const sizes = new ResizeObserver(() => this.node.clientWidth === this.#layout.width || requestAnimationFrame(() => this.#draw()));
    sizes.observe(this.node);
    signal.addEventListener('abort', () => sizes.disconnect());
    addEventListener('recolour', () => this.#draw(), {signal});
  }

  // groups is [{title, items}]. cells has swatches (elements whose colours are
  // used), and for an item its swatch's position, its name and its figure.
  show(groups, cells) {
    [this.#groups, this.#cells] = [groups, cells];
    this.#draw();
  }

  mark(item) {
    this.#selected = item;
    const place = this.#find(item), {pitch, side, rows} = this.#layout;
    this.#cursor.hidden = !place;
    if (place) Object.assign(this.#cursor.style, {left: `${place.column * pitch}px`, top: `${rows[place.row].y}px`, width: `${side}px`, height: `${side}px`});
  }

  #draw() {
    if (!this.#cells || this.node.clientWidth === 0) return;
    const {pitch, side, rows, headings, width, height} = this.#layout = layOut(this.#groups, this.node.clientWidth);
    const scale = devicePixelRatio, style = getComputedStyle(this.node);
    Object.assign(this.#canvas, {width: Math.round(width * scale), height: Math.round(height * scale)});
    const context = this.#canvas.getContext('2d');
    context.scale(scale, scale);
    Object.assign(context, {fillStyle: style.color, font: `600 12px ${style.fontFamily}`});
    for (const {title, y} of headings) context.fillText(title, 0, y + headingHeight - 8);

    const corners = this.#cells.swatches.map(() => []);
    for (const {y, items} of rows) items.forEach((item, column) => corners[this.#cells.swatch(item)].push([column * pitch, y, item]));
    this.#cells.swatches.forEach((swatch, i) => {
      const {backgroundColor, color} = getComputedStyle(swatch);
      context.fillStyle = backgroundColor;
      if (pitch < figuredFrom) return corners[i].forEach(([x, y]) => context.fillRect(x, y, side, side));
      for (const corner of corners[i]) this.#drawTile(context, corner, backgroundColor, color, style.fontFamily);
    });
    this.mark(this.#selected);
  }

  #drawTile(context, [x, y, item], background, ink, family) {
    const {side} = this.#layout;
    context.fillStyle = background;
    context.beginPath();
    context.roundRect(x, y, side, side, 5);
    context.fill();
    Object.assign(context, {fillStyle: ink, font: `11px ${family}`, textAlign: side < namedFrom ? 'center' : 'start'});
    if (side < namedFrom) return context.fillText(this.#cells.figure(item), x + side / 2, y + side / 2 + 4, side - 2);
    context.fillText(shorten(context, this.#cells.name(item), side - 12), x + 6, y + 17);
    context.font = `600 14px ${family}`;
    context.fillText(this.#cells.figure(item), x + 6, y + side - 9, side - 12);
  }

  #find(item) {
    const {rows} = this.#layout, row = item === undefined ? -1 : rows.findIndex(({items}) => items.includes(item));
    return row < 0 ? null : {row, column: rows[row].items.indexOf(item)};
  }

  #itemAt({clientX, clientY}) {
    const {left, top} = this.#canvas.getBoundingClientRect(), {pitch, rows} = this.#layout, y = clientY - top;
    return rows.find(row => y >= row.y && y < row.y + pitch)?.items[Math.floor((clientX - left) / pitch)];
  }

  #choose(item, byKey = false) {
    if (item !== undefined) this.#select(item, byKey);
  }

  #key(event) {
    const {rows, headings} = this.#layout, place = this.#find(this.#selected), {row, column} = place ?? {row: 0, column: 0};
    const at = (r, c) => rows[r]?.items[Math.min(c, rows[r].items.length - 1)];
    const step = place ? 1 : 0;
    const move = {
      ArrowLeft: () => column >= step ? at(row, column - step) : at(row - 1, Infinity),
      ArrowRight: () => rows[row]?.items[column + step] ?? at(row + 1, 0),
      ArrowUp: () => at(row - step, column),
      ArrowDown: () => at(row + step, column),
      PageUp: () => at(headings.findLast(heading => heading.row < row)?.row ?? 0, 0),
      PageDown: () => at(headings.find(heading => heading.row > row)?.row, 0),
      Home: () => at(0, 0),
      End: () => at(rows.length - 1, Infinity),
    }[event.key];
    if (!move || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.#choose(move(), true);
    this.#cursor.scrollIntoView({block: 'nearest'});
  }
}
