import {address} from './address.js';
import {call, latestOnly, live} from './api.js';
import {badge, el, empty, facts, fill, joined, name, notice, part, refill, serverLink} from './dom.js';
import {count, gigabytes, megabytes, number} from './format.js';
import {meter} from './pictures.js';
import {measures, nouns} from './source.js';

// Of a host's servers and volumes, so many are listed, and so many of those without a click.
const mostListed = 500, mostUnfolded = 8;

function use(title, amount, unit, note) {
  return el('div.stack.tight',
    el('div.row.spread', el('span', title), amount && el('small', `${unit(amount.used)} of ${unit(amount.capacity)}`)),
    amount && meter(amount), note && el('small', note));
}

function listing(noun, total, items) {
  const rest = items.slice(mostUnfolded);
  return part(count(total, noun), items.length > 0 && el('ul', items.slice(0, mostUnfolded)),
    rest.length > 0 && el('details', el('summary', `${number(rest.length)} more`), el('ul', rest)),
    total > items.length && el('small', `These are the first ${number(items.length)}.`));
}

function contents(host) {
  const names = new Map(host.servers.map(s => [s.instance_id, s.name]));
  const server = s => el('li', {'data-key': s.instance_id}, serverLink(s.instance_id, s.name),
    s.away && [' ', el('a.badge.bad', {href: address('locality', {host: host.name})}, 'away from its data')]);
  const volume = v => el('li', {'data-key': v.id}, v.id ? serverLink(v.id, v.name) : 'not made yet', el('div', el('small', `${gigabytes(v.size_gb)}, `,
    v.attached_to.length > 0 ? ['used by ', joined(v.attached_to.map(id => serverLink(id, names.get(id))))] : 'not attached')));
  return [
    listing(nouns.server, host.instances, host.servers.map(server)),
    host.volumes_error ? notice('warn', `No volumes are shown: ${host.volumes_error}.`) : listing('volume', host.volume_count, host.volumes.map(volume)),
  ];
}

function details(host) {
  const names = list => joined(list.map(name)), link = (text, view, values) => el('a', {href: address(view, values), 'data-key': view}, text);
  return [
    el('div.row', el('h2', name(host.name)), host.up ? badge('good', 'up') : badge('bad', 'down'), !host.enabled && badge('warn', 'disabled')),
    el('div.row.spread', link('Why not here?', 'ask', {why: host.name}), link('Placed here', 'decisions', {host: host.name, show: 'real'}),
      link('If it dies', 'headroom', {lose: host.name})),
    measures.ram && [use('RAM', host.memory_mb, megabytes), use('vCPUs', host.vcpus, number), use('Disk', host.disk_gb, gigabytes)],
    host.pools.map(pool => use(name(pool.name), pool.gb, gigabytes,
      (pool.thin || !pool.gb || pool.closed) && [pool.thin && 'Thin. ', `Free space: ${pool.free}. `, pool.closed])),
    facts({Zone: names(host.zones), Aggregates: names(host.aggregates), Traits: host.traits.length > 0 && el('small', names(host.traits))}),
    contents(host),
  ];
}

// hostPanel keeps one host at a time current. show calls drawn, if given, once the host is on the page.
export function hostPanel(signal) {
  const status = el('div.status'), body = el('div.stack', empty('No host chosen', 'Pick one on the map.')), begin = latestOnly(signal);
  function show(host, drawn) {
    const feed = live({
      signal: begin(), seconds: 10, absent: empty('There is no such host', name(host)),
      load: signal => call('fleet/host', {params: {name: host, limit: mostListed}, signal}),
      draw(answer) {
        refill(body, details(answer));
        drawn?.();
        drawn = null;
      },
    });
    fill(status, feed.status);
    fill(body);
  }
  return {node: el('aside.card', {'aria-label': 'Chosen host'}, status, body), show};
}
