// A rebalancing plan: the cloud before and after, the moves, and the way to start them.
import {el, field, hostLink, notice, part, table} from './dom.js';
import {capital, count, gigabytes, megabytes, number} from './format.js';
import {moveTable} from './moves.js';
import {meter} from './pictures.js';
import {startRollout} from './start.js';

const mostHosts = 200;

const figures = [
  ['Instances that fit', 'fits', number],
  ['Hosts in use', 'hosts_in_use', number],
  ['Fullest host', 'fullest_percent', value => `${number(value)}%`],
  ['Widest gap in a zone', 'gap_percent', value => `${number(value)} points`],
  ['Broken groups', 'broken_groups', number],
  ['Data away from its server', 'away_gb', gigabytes],
];

function summary({before, after}) {
  return table(['Cloud', 'Before', 'After'], figures.filter(([, key]) => key in before).map(([label, key, format]) =>
    [label, format(before[key]), after[key] === before[key] ? format(after[key]) : el('strong', format(after[key]))]));
}

function hostTable(hosts) {
  const use = ({load_percent, servers, vcpus, memory_mb}) => [
    `${number(load_percent)}%`, meter({used: load_percent, capacity: 100}),
    el('small', `${count(servers, 'server')}, ${count(vcpus, 'vCPU')}, ${megabytes(memory_mb)}`),
  ];
  return [
    table(['Host', 'Before', 'After'], hosts.slice(0, mostHosts).map(host => [hostLink(host.name), use(host.before), use(host.after)])),
    hosts.length > mostHosts && el('small', `and ${count(hosts.length - mostHosts, 'more host')}`),
  ];
}

function starter(moves, signal) {
  const budget = el('input', {type: 'number', min: 1, max: 1000, value: 1, required: ''}), failure = el('div.status');
  const buttons = [el('button.primary', {value: 'approved'}, 'Start as a rollout'), el('button', 'Save for approval')];

  function onsubmit(event) {
    event.preventDefault();
    const body = {action: 'rebalance', moves, budget: +budget.value, approved: event.submitter.value === 'approved'};
    startRollout(body, {buttons, failure, signal});
  }

  return el('form.stack.tight', {onsubmit, 'aria-label': 'Start the plan'},
    field('Moves at once', budget, 'Each move is checked again just before it is made.'), failure, el('div.row', buttons));
}

function headline({moves, reached, copy_gb}) {
  if (moves.length === 0) return reached ? 'Nothing needs to move' : 'No moves were found';
  return `${count(moves.length, 'move')}, copying ${gigabytes(copy_gb)}`;
}

export const planPanel = (plan, signal) => [
  el('p.figure', headline(plan)),
  plan.reached ? notice('good', 'The goal is reached.') : notice('warn', 'The goal is not reached: ', plan.reason),
  plan.warnings.map(warning => notice('warn', capital(warning))),
  summary(plan),
  plan.moves.length > 0 && [
    part('Moves, in order', moveTable(plan.moves.map(move => ({...move, server: move.instance_id})))),
    part('Hosts that change', hostTable(plan.hosts)),
    starter(plan.moves, signal),
  ],
];
