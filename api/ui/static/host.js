import {address} from './address.js';
import {call} from './api.js';
import {badge, el, empty, facts, joined, name, notice, refill} from './dom.js';
import {count, gigabytes, megabytes, number} from './format.js';
import {meter} from './pictures.js';

// Holding an arrow key down must not ask for every host on the way.
const settleMS = 120;

function use(title, amount, unit, note) {
  return el('div.stack.tight',
    el('div.row.spread', el('span', title), amount && el('small', `${unit(amount.used)} of ${unit(amount.capacity)}`)),
    amount && meter(amount), note && el('small', note));
}

function details(host) {
  const names = list => joined(list.map(name));
  return [
    el('div.row', el('h2', name(host.name)), host.up ? badge('good', 'up') : badge('bad', 'down'), !host.enabled && badge('warn', 'disabled')),
    use('RAM', host.memory_mb, megabytes), use('vCPUs', host.vcpus, number), use('Disk', host.disk_gb, gigabytes),
    host.pools.map(pool => use(name(pool.name), pool.gb, gigabytes,
      (pool.thin || !pool.gb || pool.closed) && [pool.thin && 'Thin. ', `Free space: ${pool.free}. `, pool.closed])),
    facts({Runs: count(host.instances, 'instance'), Zone: names(host.zones), Aggregates: names(host.aggregates), Traits: host.traits.length > 0 && el('small', names(host.traits))}),
    el('div.row.spread',
      el('a', {href: address('ask', {why: host.name}), 'data-key': 'ask'}, 'Why not here?'),
      el('a', {href: address('decisions', {host: host.name}), 'data-key': 'decisions'}, 'Placed here')),
  ];
}

// hostPanel shows one host at a time. show calls settled when it asks for the host.
export function hostPanel(signal) {
  const node = el('aside.card', {'aria-label': 'Chosen host'}, empty('No host chosen', 'Pick one on the map.'));
  let latest;
  function show(host, settled) {
    clearTimeout(latest);
    const mine = latest = setTimeout(async () => {
      if (signal.aborted) return;
      settled?.();
      const content = await call('fleet/host', {params: {name: host}, signal}).then(details, error => notice('bad', error.message));
      if (mine === latest) refill(node, content);
    }, settleMS);
  }
  return {node, show};
}
