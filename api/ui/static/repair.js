// The repair of servers that are away from their volumes: its plan, and then its rollout.
import {call, latestOnly} from './api.js';
import {el, empty, fill, name, notice, part, reveal, serverLink, table} from './dom.js';
import {count, gigabytes} from './format.js';
import {moveTable} from './moves.js';
import {nouns} from './source.js';
import {startRollout} from './start.js';

// One server that fails does not stop the others, as in "berth locality repair".
const mostFailures = 1000;

function describe(plan) {
  const moves = plan.waves.flatMap(wave => wave.moves), repaired = new Set(moves.map(move => move.server)).size;
  const remark = ({host, message}) => [host ? serverLink(host) : '–', name(message)];
  return [
    el('p', repaired === 0 ? `No ${nouns.server} can be repaired now.`
      : `${count(repaired, nouns.server)} can be repaired, one at a time, by copying ${gigabytes(plan.copy_gb)}.`),
    plan.warnings.map(({host, message}) => notice('warn', host && [name(host), ': '], message)),
    moves.length > 0 && moveTable(moves),
    plan.problems.length > 0 && part('Cannot be repaired', table([nouns.Server, 'Why not'], plan.problems.map(remark))),
  ];
}

// repairPanel covers the servers on the state's host, or all. The address says whether the plan is shown.
export function repairPanel({state, signal}) {
  const node = el('section.card', {'aria-label': 'Repair', hidden: ''}), begin = latestOnly(signal);
  const spec = {action: 'repair', hosts: state.get('host') ? [state.get('host')] : [], max_failures: mostFailures};
  const failure = el('div.status');
  const start = event => startRollout({...spec, approved: true}, {buttons: [event.currentTarget], failure, signal});

  function close() {
    begin();
    state.set({repair: ''});
    node.hidden = true;
  }

  async function plan() {
    const wanted = begin(), heading = el('h2', 'Repair');
    state.set({repair: 'plan'});
    node.hidden = false;
    fill(node, heading, empty('Planning…'));
    const answer = await call('rollouts/plan', {body: spec, signal: wanted}).catch(error => ({error}));
    if (wanted.aborted) return;
    fill(node, heading, answer.error ? notice('bad', answer.error.message) : describe(answer), fill(failure), el('div.row',
      answer.waves?.some(wave => wave.moves.length > 0) && el('button.primary', {type: 'button', onclick: start}, 'Start the repair'),
      el('button', {type: 'button', onclick: close}, 'Close')));
    reveal(node);
  }

  if (state.get('repair')) plan();
  return {node, plan};
}
