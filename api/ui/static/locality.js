import {call, live} from './api.js';
import {choice, pager} from './controls.js';
import {badge, card, el, empty, hostLink, joined, name, refill, stat, table} from './dom.js';
import {count, gigabytes, number, percent, time} from './format.js';
import {bar, legend} from './pictures.js';

const tones = {local: 'good', away: 'bad', shared: 'busy', unmapped: 'idle'};

function totals({summary, observed_at}) {
  const parts = Object.entries(tones).map(([state, tone]) => [tone, summary[`${state}_gb`], state]);
  return [
    stat('Servers with no volume away', percent(summary.servers - summary.servers_away, summary.servers), el('small', `of ${count(summary.servers, 'server')} with a volume`)),
    stat('Servers away', number(summary.servers_away), el('small', `as of ${time(observed_at)}`)),
    el('div.card', el('h3', 'Where their volumes are'), el('div.stack.tight',
      bar(parts, parts.reduce((sum, [, gb]) => sum + gb, 0)), legend(parts.filter(([, gb]) => gb > 0).map(([tone, gb, state]) => [tone, `${gigabytes(gb)} ${state}`])))),
  ];
}

function volume(v, server) {
  const where = v.hosts ? joined(v.hosts.map(host => hostLink(host, `${server.instance_id}/${v.id}`))) : v.pool && name(v.pool);
  return el('div', badge(tones[v.state], v.state), ` ${gigabytes(v.size_gb)}`, where && [' on ', where], el('div', el('small', name(v.id ?? 'not made yet'))),
    v.on_attach && el('div', el('small', `${v.on_attach.status}: ${v.on_attach.reason}`)));
}

function servers(list) {
  return table(['Server', 'Project', 'Runs on', 'Volumes'], list.map(server => [
    [server.name && el('div', name(server.name)), el(server.name ? 'small' : 'span', name(server.instance_id))],
    name(server.project_id ?? '–'), hostLink(server.host, server.instance_id),
    el('div.stack.tight', server.volumes.map(v => volume(v, server))),
  ]));
}

function open({state, signal}) {
  const stats = el('div.stats'), list = el('div.stack'), pages = pager(state, () => feed.refresh());
  const which = choice(state, 'show', 'Servers', {away: 'Away', all: 'All with volumes'}, () => feed.refresh());
  const content = el('div.stack', {hidden: ''}, stats, card(null, el('div.row', which.node), list));
  const feed = live({
    signal, seconds: 15, absent: empty('No locality report', 'This source has no volumes to report on.'),
    load: signal => call('locality', {params: {all: which.value === 'all', limit: 50, marker: pages.marker}, signal}),
    draw(report) {
      content.hidden = false;
      refill(stats, totals(report));
      const none = pages.marker ? 'No more servers' : report.summary.servers > 0 ? 'No server is away from its volumes' : 'No server has a volume';
      refill(list, report.servers.length > 0 ? servers(report.servers) : empty(none), pages.buttons(report.next_marker));
    },
  });
  return [feed.status, content];
}

export const view = {id: 'locality', title: 'Locality', open};
