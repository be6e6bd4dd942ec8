import {call, live} from './api.js';
import {choice, search} from './controls.js';
import {card, el, empty, fill, name, refill, stat} from './dom.js';
import {count, gigabytes, megabytes, number, percent} from './format.js';
import {Heatmap} from './heatmap.js';
import {hostPanel} from './host.js';
import {legend, meter} from './pictures.js';

const measures = {ram: 'RAM', cpu: 'CPU', pool: 'Pool'};
const steps = [20, 40, 60, 75, 90, 100, Infinity];
const tones = [
  ...steps.map((below, i) => [`heat${i}`, below === Infinity ? 'full' : `${steps[i - 1] ?? 0}–${below - 1}%`]),
  ['unmeasured', 'no figure'], ['out', 'down or disabled'],
];
// More zones than this would leave no room for cells between their headings.
const mostZones = 12;
const figure = value => value === null ? '–' : `${value}%`;

function totals({names, down, disabled, totals}) {
  const use = (title, amount, unit) => stat(title, percent(amount.used, amount.capacity), meter(amount),
    el('small', amount.capacity > 0 ? `${unit(amount.used)} of ${unit(amount.capacity)}` : 'None reported'));
  return [
    stat('Hosts', number(names.length), el('small', `${count(totals.instances, 'instance')} · ${number(down.length)} down · ${number(disabled.length)} disabled`)),
    use('RAM', totals.memory_mb, megabytes), use('vCPUs', totals.vcpus, number), use('Local pools', totals.pool_gb, gigabytes),
  ];
}

// groupsOf sorts the positions of the hosts whose names hold the text into zones.
function groupsOf(data, {text, order, measure}) {
  const zoned = data.zones.length <= mostZones, values = data[measure];
  const groups = (zoned ? data.zones : ['All zones']).map(zone => ({zone, items: []}));
  data.names.forEach((host, i) => host.toLowerCase().includes(text) && groups[zoned ? data.zone[i] : 0].items.push(i));
  if (order === 'use') for (const {items} of groups) items.sort((a, b) => (values[b] ?? -1) - (values[a] ?? -1));
  return groups.filter(({items}) => items.length > 0).map(({zone, items}) =>
    ({items, title: `${zoned ? 'Zone ' : ''}\u2068${zone}\u2069 · ${count(items.length, 'host')}`}));
}

function open({state, signal}) {
  let data, outOfService, groups, selected = state.get('host');
  const stats = el('div.stats'), key = el('div'), nothing = el('div.status');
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

  function select(i) {
    selected = data.names[i];
    mark(i);
    panel.show(selected, () => state.set({host: selected}));
  }

  function draw() {
    const values = data[measure.value], counts = tones.map(() => 0);
    const swatch = i => outOfService.has(i) ? steps.length + 1 : values[i] === null ? steps.length : steps.findIndex(below => values[i] < below);
    groups = groupsOf(data, {text: finder.value.toLowerCase(), order: order.value, measure: measure.value});
    for (const {items} of groups) for (const i of items) counts[swatch(i)]++;
    refill(key, legend(tones.map(([tone, label], i) => [tone, label, ' ', el('span.faint', `(${number(counts[i])})`)])));
    fill(nothing, groups.length === 0 && (data.names.length > 0 ? empty('No host has such a name') : empty('No hosts', 'The source lists none.')));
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
    map.node.focus();
  };
  const content = el('div.stack', {hidden: ''}, stats, el('div.split', card(null,
    el('div.row.spread', el('div.row', measure.node, order.node), finder.node),
    key, nothing, map.node, readout), panel.node));

  const {status} = live({signal, seconds: 10, load: signal => call('fleet', {signal}), draw(next) {
    data = next;
    outOfService = new Map([...data.disabled.map(i => [i, 'disabled']), ...data.down.map(i => [i, 'down'])]);
    content.hidden = false;
    refill(stats, totals(data));
    draw();
    if (selected) panel.show(selected);
  }});
  return [status, content];
}

export const view = {id: 'fleet', title: 'Fleet', open};
