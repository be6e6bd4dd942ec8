// Refusals by cause, and where Berth would have differed from Nova.
import {address} from './address.js';
import {call, live} from './api.js';
import {choice, pager} from './controls.js';
import {outcome} from './decision_list.js';
import {card, el, empty, facts, hostLink, joined, name, notice, refill, stat, table} from './dom.js';
import {count, number, percent, time} from './format.js';

const periods = {'24h': 'Last day', '1h': 'Last hour', '7d': 'Last week', '30d': 'Last 30 days'};
const tallies = (list, label = name) => joined(list.map(tally => [label(tally.name), ` (${number(tally.count)})`]));
const decisionLink = example => el('a', {href: address('decisions', {pick: example.sequence}), 'data-key': example.sequence},
  name(example.name ?? example.server_id ?? `Decision ${example.sequence}`));

// summary is a period's control, and what draw makes of a route's answer for it.
function summary({state, signal}, path, draw, params = () => ({})) {
  const content = el('div.stack'), period = choice(state, 'since', 'Period', periods, () => feed.refresh());
  const feed = live({
    signal, seconds: 10,
    load: signal => call(path, {params: {since: period.value, ...params()}, signal}),
    draw: answer => refill(content, (answer.warnings ?? []).map(warning => notice('warn', warning)), draw(answer, period.value)),
  });
  return {nodes: [el('div.row', period.node), feed.status, content], refresh: feed.refresh};
}

function cause(c, since) {
  return card(null,
    el('div.row', el('h2', name(c.cause)), outcome(c),
      el('a', {href: address('decisions', {cause: c.cause, since, show: 'real'}), 'data-key': `${c.outcome}/${c.cause}`}, count(c.count, 'request'))),
    facts({Servers: c.servers > 0 && number(c.servers), When: c.count > 1 ? `${time(c.first)} to ${time(c.last)}` : time(c.last), Projects: tallies(c.projects), Flavors: tallies(c.flavors)}),
    table(['Latest', 'Server', 'Why'], c.latest.map(example => [time(example.at), decisionLink(example), name(example.why)])));
}

export function refusals(view) {
  return summary(view, 'refusals', ({total, causes, causes_omitted: omitted}, since) => total === 0
    ? card(null, empty('No refusals in this period', 'Dry runs do not count.'))
    : [causes.map(c => cause(c, since)), omitted > 0 && el('small', `${count(omitted, 'rarer cause')} left out`)]).nodes;
}

export function shadow(view) {
  const {state} = view, pages = pager(state, () => shown.refresh()), only = state.get('cause');
  const causeLink = cause => el('a', {href: state.link({cause, marker: ''}), 'data-key': cause}, name(cause));
  const host = (host, place) => host ? hostLink(host, place) : 'no host';
  function draw({compared, outcomes: {same = 0, tie = 0, different = 0, refused = 0, failed = 0}, causes, servers, next_marker: next}) {
    if (compared === 0) return card(null, empty('Nothing was compared in this period', 'Shadow mode is on with shadow = true in the Nova shim, or with nova_rpc.mode: shadow.'));
    return [
      el('div.stats',
        stat('Berth agrees', percent(same + tie, compared), el('small', `of ${count(compared, 'server')}; ${count(tie, 'tie')}`)),
        stat('Another host', number(different)), stat('Refused by Berth', number(refused)), stat('Not compared', number(failed), el('small', 'because of an error'))),
      card('Servers on which Berth would have differed',
        causes.length > 0 && el('p', 'Causes: ', tallies(causes, causeLink)),
        only && el('p', 'Only those of ', name(only), '. ', el('a', {href: state.link({cause: '', marker: ''})}, 'Show all')),
        servers.length === 0 ? empty('None') : table(['Time', 'Server', 'Nova', 'Berth', 'Why'], servers.map(s =>
          [time(s.at), decisionLink(s), host(s.nova_host, `nova${s.sequence}`), host(s.berth_host, `berth${s.sequence}`), name(s.why)])),
        pages.buttons(next)),
    ];
  }
  const shown = summary(view, 'shadow', draw, () => ({cause: only, limit: 50, marker: pages.marker}));
  return shown.nodes;
}
