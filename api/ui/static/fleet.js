import {call, live} from './api.js';
import {choice, search} from './controls.js';
import {card, el, empty, fill, name, part, refill, reveal, stat, table} from './dom.js';
import {count, gigabytes, megabytes, number, percent} from './format.js';
import {Heatmap} from './heatmap.js';
import {hostPanel} from './host.js';
import {legend, meter} from './pictures.js';
import {measures, nouns} from './source.js';

const steps = [20, 40, 60, 75, 90, 100, Infinity];
const tones = [
  ...steps.map((below, i) => [`heat${i}`, below === Infinity ? 'full' : `${steps[i - 1] ?? 0}–${below - 1}%`]),
  ['unmeasured', 'no figure'], ['out', 'down or disabled'],
];
// More zones than this would leave no room for cells between their headings.
const mostZones = 12;
const mostFullest = 10;
// Holding an arrow key down must not ask for every host on the way.
const settleMS = 120;
const figure = value => value === null ? '–' : `${value}%`;

function totals({names, down, disabled, totals}) {
  const use = (title, amount, unit) => stat(title, percent(amount.used, amount.capacity), meter(amount),
    el('small', amount.capacity > 0 ? `${unit(amount.used)} of ${unit(amount.capacity)}` : 'None reported'));
  return [
    stat('Hosts', number(names.length), el('small', `${count(totals.instances, nouns.server)} · ${number(down.length)} down · ${number(disabled.length)} disabled`)),
    measures.ram && [use('RAM', totals.memory_mb, megabytes), use('vCPUs', totals.vcpus, number)], use('Local pools', totals.pool_gb, gigabytes),
  ];
}

// groupsOf has the positions of the hosts whose names hold the text: by zone, or with fullness all in its order.
function groupsOf(data, text, fullness) {
  const zoned = !fullness && data.zones.length <= mostZones;
  const groups = (zoned ? data.zones : ['All zones']).map(zone => ({zone, items: []}));
  data.names.forEach((host, i) => host.toLowerCase().includes(text) && groups[zoned ? data.zone[i] : 0].items.push(i));
  if (fullness) groups[0].items.sort((a, b) => fullness(b) - fullness(a));
  return groups.filter(({items}) => items.length > 0).map(({zone, items}) =>
    ({items, title: `${zoned ? 'Zone ' : ''}\u2068${zone}\u2069 · ${count(items.length, 'host')}`}));
}

// fullest gives figures however small the map's cells are.
function fullest(data, items, state) {
  return part('The fullest', table(['Host', 'Zone', ...Object.values(measures)], items.slice(0, mostFullest).map(i => [
    el('a', {href: state.link({host: data.names[i]}), 'data-key': data.names[i]}, name(data.names[i])), name(data.zones[data.zone[i]]),
    ...Object.keys(measures).map(measure => figure(data[measure][i])),
  ])));
}

function open({state, signal}) {
  let data, outOfService, groups, settling, selected = state.get('host');
  const stats = el('div.stats'), key = el('div'), top = el('div.stack'), nothing = el('div.status');
  const readout = el('small.readout'), spoken = el('span', {'aria-live': 'polite'}), panel = hostPanel(signal);
  const map = new Heatmap({
    label: 'Heat map of hosts. Arrow keys move between hosts, Page Up and Page Down between zones.', signal, select,
    hover: i => fill(readout, i === undefined ? spoken : describe(i)),
  });

  function describe(i) {
    return [name(data.names[i]), Object.entries(measures).map(([measure, label]) => ` · ${label} ${figure(data[measure][i])}`),
      outOfService.has(i) && ` · ${outOfService.get(i)}`];
  }

  // A screen reader would repeat a text that is replaced by its equal.
  function mark(i) {
    map.mark(i);
    const text = el('span', i < 0 ? 'Click a host, or move with the arrow keys.' : describe(i));
    if (text.textContent !== spoken.textContent) fill(readout, fill(spoken, text));
  }

  // The arrow keys make no steps for Back, and leave the map on the screen.
  function select(i, byKey) {
    const host = selected = data.names[i];
    mark(i);
    clearTimeout(settling);
    settling = setTimeout(() => {
      state.set({host}, {replace: byKey && state.get('host') !== ''});
      panel.show(host, byKey ? null : () => reveal(panel.node));
    }, byKey ? settleMS : 0);
  }

  function draw() {
    const values = data[measure.value], counts = tones.map(() => 0);
    const swatch = i => outOfService.has(i) ? steps.length + 1 : values[i] === null ? steps.length : steps.findIndex(below => values[i] < below);
    const fullness = order.value === 'use' && (i => outOfService.has(i) ? -2 : values[i] ?? -1);
    groups = groupsOf(data, finder.value.toLowerCase(), fullness);
    refill(top, fullness && groups.length > 0 && fullest(data, groups[0].items, state));
    for (const {items} of groups) for (const i of items) counts[swatch(i)]++;
    refill(key, legend(tones.map(([tone, label], i) => [tone, label, ' ', el('span.faint', `(${number(counts[i])})`)])));
    refill(nothing, groups.length === 0 && (data.names.length > 0 ? empty('No host has such a name') : empty('No hosts', 'The source lists none.')));
    map.node.hidden = groups.length === 0;
    map.show(groups, {swatches: [...key.querySelectorAll('.swatch')], swatch, name: i => data.names[i], figure: i => outOfService.get(i) ?? figure(values[i])});
    mark(data.names.indexOf(selected));
  }

  const measure = choice(state, 'measure', 'Measure', measures, draw);
  const order = choice(state, 'order', 'Order', {name: 'By name', use: 'Fullest first'}, draw);
  const finder = search(state, 'q', 'Find a host', draw);
  finder.node.onkeydown = event => {
    if (event.key !== 'Enter' || groups.length === 0) return;
    const exact = data.names.indexOf(finder.value);
    select(exact >= 0 ? exact : groups[0].items[0]);
    map.node.focus({preventScroll: true});
  };
  const content = el('div.stack', {hidden: ''}, stats, el('div.split', card(null,
    el('div.row.spread', el('div.row', measure.node, order.node), finder.node),
    key, nothing, map.node, readout, top), panel.node));

  const {status} = live({signal, seconds: 10, load: signal => call('fleet', {signal}), draw(next) {
    if (!data && selected) panel.show(selected, () => reveal(panel.node));
    data = next;
    outOfService = new Map([...data.disabled.map(i => [i, 'disabled']), ...data.down.map(i => [i, 'down'])]);
    content.hidden = false;
    refill(stats, totals(data));
    draw();
  }});
  return [status, content];
}

export const view = {id: 'fleet', title: 'Fleet', open};
