import {call, live} from './api.js';
import {choice, pager} from './controls.js';
import {badge, card, el, empty, hostLink, joined, name, refill, serverLink, stat, table} from './dom.js';
import {count, gigabytes, number, percent, time} from './format.js';
import {bar, legend} from './pictures.js';
import {repairPanel} from './repair.js';
import {nouns} from './source.js';

const tones = {local: 'good', away: 'bad', shared: 'busy', unmapped: 'idle', disabled: 'idle'};

function totals({summary, observed_at}) {
  const parts = Object.entries(tones).map(([state, tone]) => [tone, summary[`${state}_gb`], state === 'disabled' ? 'need not be local' : state]);
  return [
    stat(`${nouns.Server}s with no volume away`, percent(summary.servers - summary.servers_away, summary.servers), el('small', `of ${count(summary.servers, nouns.server)} with a volume`)),
    stat(`${nouns.Server}s away`, number(summary.servers_away), el('small', `as of ${time(observed_at)}`)),
    el('div.card', el('h3', 'Where their volumes are'), el('div.stack.tight',
      bar(parts, parts.reduce((sum, [, gb]) => sum + gb, 0)), legend(parts.filter(([, gb]) => gb > 0).map(([tone, gb, state]) => [tone, `${gigabytes(gb)} ${state}`])))),
  ];
}

function volume(v, server) {
  const where = v.hosts ? joined(v.hosts.map(host => hostLink(host, `${server.instance_id}/${v.id}`))) : v.pool && name(v.pool);
  const note = v.on_attach ? `${v.on_attach.status}: ${v.on_attach.reason}` : v.locality_disabled && 'Its locality is disabled, so it need not be local.';
  return el('div', badge(v.locality_disabled && v.state === 'away' ? tones.disabled : tones[v.state], v.state), ` ${gigabytes(v.size_gb)}`, where && [' on ', where], el('div', el('small', name(v.id ?? 'not made yet'))),
    note && el('div', el('small', note)));
}

function servers(list) {
  return table([nouns.Server, nouns.Project, 'Runs on', 'Volumes'], list.map(server => [
    [serverLink(server.instance_id, server.name), server.name && el('div', el('small', name(server.instance_id)))],
    name(server.project_id ?? '–'), hostLink(server.host, server.instance_id),
    el('div.stack.tight', server.volumes.map(v => volume(v, server))),
  ]));
}

function open({state, signal}) {
  const host = state.get('host'), repair = repairPanel({state, signal});
  const stats = el('div.stats'), list = el('div.stack'), pages = pager(state, () => feed.refresh());
  const which = choice(state, 'show', `${nouns.Server}s`, {away: 'Away', all: 'All with volumes'}, () => feed.refresh());
  const offer = el('button', {type: 'button', onclick: repair.plan}, 'Plan a repair');
  const content = el('div.stack', {hidden: ''}, stats, repair.node, card(null, el('div.row.spread', which.node, offer),
    host !== '' && el('p', 'Only those on ', hostLink(host), '. ', el('a', {href: state.link({host: '', marker: '', repair: ''})}, 'Show all')), list));

  function none({summary}) {
    if (pages.marker) return `No more ${nouns.server}s`;
    return `No ${nouns.server}${host && ' here'} ${summary.servers > 0 && which.value === 'away' ? 'is away from its volumes' : 'has a volume'}`;
  }

  const feed = live({
    signal, seconds: 15, absent: empty('No locality report', 'This source has no volumes to report on.'),
    load: signal => call('locality', {params: {all: which.value === 'all', host, limit: 50, marker: pages.marker}, signal}),
    draw(report) {
      content.hidden = false;
      offer.hidden = report.summary.servers_away === 0;
      refill(stats, totals(report));
      refill(list, report.servers.length > 0 ? servers(report.servers) : empty(none(report)), pages.buttons(report.next_marker));
    },
  });
  return [feed.status, content];
}

export const view = {id: 'locality', title: 'Locality', open};
