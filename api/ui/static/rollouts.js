import {call, live} from './api.js';
import {pager} from './controls.js';
import {badge, card, el, empty, hostLink, name, notice, part, refill, reveal, serverLink, table} from './dom.js';
import {capital, count, number, time} from './format.js';
import {moveTable} from './moves.js';
import {bar, legend} from './pictures.js';
import {nouns} from './source.js';

const pageSize = 50;
const stateTones = {unapproved: 'warn', running: 'busy', paused: 'warn', succeeded: 'good', failed: 'bad'};
// In the order in which an operator wants to see hosts.
const phases = {bad: 'failed', busy: 'in hand', waiting: 'waiting', good: 'done', idle: 'cancelled'};
const stepTones = {
  Failed: 'bad', Succeeded: 'good', Cancelled: 'idle',
  CheckingHost: 'waiting', CheckingConfig: 'waiting', AwaitingSlot: 'waiting', AwaitingJoin: 'waiting',
};
const toneOf = host => stepTones[host.step] ?? 'busy';
// A rollout's "hosts" may be servers or volumes.
const itemOf = r => r.follows ? 'volume' : ['repair', 'rebalance'].includes(r.action) ? nouns.server : 'host';
const title = r => `${capital(r.action)} ${count(r.hosts.length, itemOf(r))}`;
const stateBadge = r => badge(stateTones[r.state] ?? 'idle', r.state);
const tally = r => ['good', 'bad', 'idle', 'busy', 'waiting'].map(tone => [tone, r.hosts.filter(host => toneOf(host) === tone).length, phases[tone]]);

const actors = r => ['created', 'approved', 'paused', 'resumed', 'cancelled'].filter(verb => r[`${verb}_by`])
  .map(verb => `${verb} by ${r[`${verb}_by`]}`).join(' · ');

function latest({error, event, hooks = []}) {
  const lastLines = text => text.trimEnd().split('\n').slice(-8).join('\n');
  return [name(error ?? event), hooks.filter(run => run.error && run.output).map(run => el('pre', lastLines(run.output)))];
}

function details(r, pages) {
  const hosts = Object.keys(phases).flatMap(tone => r.hosts.filter(host => toneOf(host) === tone));
  const from = Math.max(0, Number(pages.marker) || 0), page = hosts.slice(from, from + pageSize), moves = page.flatMap(host => host.moves ?? []);
  return [
    el('div.row', el('h2', title(r)), stateBadge(r), el('small', name(r.id))),
    r.state === 'unapproved' && notice('warn', 'Nothing happens until this rollout is approved: ', el('code', `berth rollout approve ${r.id}`)),
    r.state === 'paused' && notice('warn', 'Nothing more begins until this rollout is resumed. Its slots stay taken.'),
    r.created_by && el('small', actors(r)),
    r.ending && notice('warn', `It ends as ${r.ending} once the work in hand is done.`),
    el('div.stack.tight', bar(tally(r), r.hosts.length), el('div.row.spread',
      legend(tally(r).filter(([, n]) => n > 0).map(([tone, n, phase]) => [tone, `${number(n)} ${phase}`])),
      el('small', r.ended_at ? `Ended ${time(r.ended_at)}` : `${r.slots.length} of ${count(r.budget, 'slot')} taken · stops at ${count(r.max_failures, 'failure')}`))),
    table([capital(itemOf(r)), 'Step', 'Since', 'Latest'], page.map(host => [
      itemOf(r) === 'host' ? hostLink(host.name) : serverLink(host.name, host.moves?.find(move => (move.volume ?? move.server) === host.name)?.name),
      badge(toneOf(host) === 'waiting' ? 'idle' : toneOf(host), host.step), time(host.since), latest(host),
    ])),
    pages.buttons(from + pageSize < hosts.length ? from + pageSize : null),
    moves.length > 0 && part('Moves begun', moveTable(moves)),
  ];
}

function open({state, signal}) {
  const list = card(), panel = el('section.card', {'aria-label': 'Chosen rollout'}), pages = pager(state, () => feed.refresh());
  const content = el('div.split.side-first', {hidden: ''}, list, panel), nothing = el('div.status');
  let newest, followed, picked = state.get('id') !== '';

  // Until one is chosen, the panel turns to each new rollout.
  function toShow(all) {
    if (all[0]?.id !== newest) followed = (newest ? all[0] : all.find(r => r.state === 'running') ?? all[0])?.id;
    newest = all[0]?.id;
    return state.get('id') || followed;
  }

  // The list lacks moves and the hooks' output. Its entry is replaced, so that list and panel tell of one moment.
  async function load(signal) {
    const {rollouts: all} = await call('rollouts', {signal}), id = toShow(all);
    const shown = all.some(r => r.id === id) ? await call(`rollouts/${encodeURIComponent(id)}`, {signal}) : null;
    return {all: all.map(r => r.id === id ? shown : r), shown};
  }

  function choose(r) {
    state.set({id: r.id, marker: ''});
    picked = true;
    feed.refresh();
  }

  function draw({all, shown}) {
    const button = r => el('button.link', {type: 'button', 'data-key': r.id, 'aria-current': r.id === shown?.id, onclick: () => choose(r)}, title(r));
    content.hidden = all.length === 0;
    refill(nothing, all.length === 0 && card(null, empty('No rollouts', 'One that is started with "berth rollout" or through the API shows here as it runs.')));
    refill(list, table(['Rollout', 'State'], all.map(r => [[button(r), el('div', el('small', time(r.created_at)))], stateBadge(r)])));
    refill(panel, shown ? details(shown, pages) : empty('There is no such rollout', 'Only the latest of those that have ended are kept.'));
    if (picked) reveal(panel);
    picked = false;
  }

  const feed = live({signal, seconds: 2, load, draw, absent: empty('No rollouts', 'This source does not have them.')});
  return [feed.status, nothing, content];
}

export const view = {id: 'rollouts', title: 'Rollouts', open};
