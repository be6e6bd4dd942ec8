// Bars and charts. Each has its figures beside it as text.
import {el, name} from './dom.js';
import {number, weight} from './format.js';

const sum = values => values.reduce((a, b) => a + b, 0);

// bar lays out [tone, amount, title] parts, of a whole.
export function bar(parts, whole, size = 'tall') {
  return el(`div.bar.${size}`, {'aria-hidden': true}, parts.filter(([, amount]) => amount > 0).map(([tone, amount, title]) =>
    el(`span.${tone}`, {title, style: {width: `${100 * amount / whole}%`, minWidth: tone === 'gap' ? 0 : '2px'}})));
}

export function meter({used, capacity}) {
  const tone = used >= capacity ? 'heat6' : used >= .9 * capacity ? 'heat5' : 'busy';
  return bar([[tone, used]], capacity, 'thin');
}

export const legend = entries => el('div.legend', entries.map(([tone, ...text]) => el('span', el(`span.swatch.${tone}`), text)));

function chart(kind, rows) {
  return el(`div.chart.${kind}`, {role: 'list'}, rows.map(([label, picture, figure, faint]) =>
    el(faint ? 'div.faint' : 'div', {role: 'listitem'}, el('span', label), picture, el('span', figure))));
}

// funnel shows how many hosts each filter kept and removed.
export function funnel(filters) {
  return chart('funnel', filters.map(f => [
    name(f.name),
    bar([['busy', f.out], ['removed', f.in - f.out]], filters[0].in),
    f.in === f.out ? number(f.out) : `${number(f.in)} → ${number(f.out)}`,
    f.in === f.out,
  ]));
}

// signedBars draws rows of [tone, share, title] on one scale, with negative shares left of a common zero.
function signedBars(rows) {
  const reach = (row, sign) => sum(row.map(([, share]) => Math.max(0, sign * share)));
  const left = Math.max(...rows.map(row => reach(row, -1))), right = Math.max(...rows.map(row => reach(row, 1)));
  return rows.map(row => bar([
    ['gap', left - reach(row, -1)], ...row.map(([tone, share, title]) => [tone, -share, title]), ...row,
  ], left + right));
}

// weighersOf gives a colour to each weigher that counts for any of the hosts.
function weighersOf(hosts) {
  const names = new Set(hosts.flatMap(host => Object.entries(host.weights ?? {}).filter(([, share]) => share !== 0).map(([weigher]) => weigher)));
  return [...names].sort().map((weigher, i) => [`series${i % 8}`, weigher]);
}

// shares shows what each weigher gave one host.
export function shares(host) {
  const weighers = weighersOf([host]), bars = signedBars(weighers.map(([tone, weigher]) => [[tone, host.weights[weigher]]]));
  if (weighers.length === 0) return el('p.faint', 'No weigher had a say.');
  return chart('shares', weighers.map(([, weigher], i) => [name(weigher), bars[i], weight(host.weights[weigher])]));
}

// ranking compares hosts by their weighers' shares.
export function ranking(hosts, label) {
  const weighers = weighersOf(hosts);
  const bars = signedBars(hosts.map(host => weighers.map(([tone, weigher]) => {
    const share = host.weights?.[weigher] ?? 0;
    return [tone, share, `${weigher} ${weight(share)}`];
  })));
  return [
    chart('ranking', hosts.map((host, i) => [label(host, i), bars[i], weight(host.weight)])),
    legend(weighers.map(([tone, weigher]) => [tone, name(weigher)])),
  ];
}
