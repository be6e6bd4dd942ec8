// Redrawing in place. Nodes that stay keep their selected text, focus, scrolling and open details.

const events = ['onclick', 'onchange', 'oninput', 'onsubmit', 'onkeydown', 'onblur'];

// A table's row is known by the first key inside it.
const keyOf = node => (node.nodeName === 'TR' ? node.querySelector('[data-key]') : node)?.dataset?.key;
const alike = (a, b) => a.nodeName === b.nodeName && a.className === b.className && keyOf(a) === keyOf(b);

// patch makes the children of parent look like the wanted nodes.
export function patch(parent, wanted) {
  const unused = new Set(parent.childNodes);
  const take = fits => {
    for (const old of unused) if (fits(old) && unused.delete(old)) return old;
  };
  const kept = wanted.map(node => take(old => old.isEqualNode(node))).map((old, i) => old ?? take(old => alike(old, wanted[i])));
  for (const old of unused) old.remove();
  wanted.forEach((node, i) => {
    const child = kept[i] ?? node;
    if (child !== node) update(child, node);
    if (parent.childNodes[i] !== child) parent.insertBefore(child, parent.childNodes[i] ?? null);
  });
}

function update(old, node) {
  if (old instanceof Text) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (name === 'open' || value === old.getAttribute(name)) continue;
    // The content security policy refuses a style that is set as an attribute.
    if (name === 'style') old.style.cssText = node.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const event of events) old[event] = node[event];
  patch(old, [...node.childNodes]);
}
