import {call, live} from './api.js';
import {pager} from './controls.js';
import {badge, card, el, empty, hostLink, name, notice, refill, table} from './dom.js';
import {count, number, time} from './format.js';
import {bar, legend} from './pictures.js';

const pageSize = 50;
const stateTones = {unapproved: 'warn', running: 'busy', paused: 'warn', succeeded: 'good', failed: 'bad'};
// In the order in which an operator wants to see hosts.
const phases = {bad: 'failed', busy: 'in hand', waiting: 'waiting', good: 'done', idle: 'cancelled'};
const stepTones = {
  Failed: 'bad', Succeeded: 'good', Cancelled: 'idle',
  CheckingHost: 'waiting', CheckingConfig: 'waiting', AwaitingSlot: 'waiting', AwaitingJoin: 'waiting',
};
const toneOf = host => stepTones[host.step] ?? 'busy';
const title = r => `${r.action[0].toUpperCase()}${r.action.slice(1)} ${count(r.hosts.length, r.follows ? 'volume' : r.action === 'repair' ? 'server' : 'host')}`;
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
  const from = Number(pages.marker) || 0, isRepair = r.action === 'repair';
  return [
    el('div.row', el('h2', title(r)), stateBadge(r), el('small', name(r.id))),
    r.state === 'unapproved' && notice('warn', 'Nothing happens until this rollout is approved.'),
    r.state === 'paused' && notice('warn', 'Nothing more begins until this rollout is resumed. Its slots stay taken.'),
    r.created_by && el('small', actors(r)),
    r.ending && notice('warn', `It ends as ${r.ending} once the work in hand is done.`),
    el('div.stack.tight', bar(tally(r), r.hosts.length), el('div.row.spread',
      legend(tally(r).filter(([, n]) => n > 0).map(([tone, n, phase]) => [tone, `${number(n)} ${phase}`])),
      el('small', r.ended_at ? `Ended ${time(r.ended_at)}` : `${r.slots.length} of ${count(r.budget, 'slot')} taken · stops at ${count(r.max_failures, 'failure')}`))),
    table([r.follows ? 'Volume' : isRepair ? 'Server' : 'Host', 'Step', 'Since', 'Latest'], hosts.slice(from, from + pageSize).map(host => [
      isRepair ? name(host.name) : hostLink(host.name), badge(toneOf(host) === 'waiting' ? 'idle' : toneOf(host), host.step), time(host.since), latest(host),
    ])),
    pages.buttons(from + pageSize < hosts.length ? from + pageSize : null),
  ];
}

function open({state, signal}) {
  const content = el('div.stack'), pages = pager(state, () => feed.refresh());

  // The list lacks the hooks' output, which matters only after a failure.
  async function load(signal) {
    const {rollouts: all} = await call('rollouts', {signal});
    const shown = all.find(r => r.id === state.get('id')) ?? all.find(r => r.state === 'running') ?? all[0];
    return {all, shown: shown?.failures > 0 ? await call(`rollouts/${encodeURIComponent(shown.id)}`, {signal}) : shown};
  }

  function draw({all, shown}) {
    if (!shown) return refill(content, card(null, empty('No rollouts', 'One that is started with "berth rollout" or through the API shows here as it runs.')));
    const button = r => el('button.link', {type: 'button', 'data-key': r.id, 'aria-current': r.id === shown.id, onclick: () => { state.set({id: r.id, marker: ''}); feed.refresh(); }}, title(r));
    refill(content, el('div.split.side-first',
      card(null, table(['Rollout', 'State'], all.map(r => [[button(r), el('div', el('small', time(r.created_at)))], stateBadge(r)]))),
      card(null, details(shown, pages))));
  }

  const feed = live({signal, seconds: 2, load, draw, absent: empty('No rollouts', 'This source does not have them.')});
  return [feed.status, content];
}

export const view = {id: 'rollouts', title: 'Rollouts', open};
