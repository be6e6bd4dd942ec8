// The form that asks for a rebalancing plan.
import {call} from './api.js';
import {el, empty} from './dom.js';
import {commaList, input, question, select} from './question.js';
import {planPanel} from './rebalance-plan.js';
import {adjustRequest, requestFields, requestOf} from './request.js';

const goals = {make_room: 'Make room for a request', consolidate: 'Empty hosts', spread: 'Even out the load', groups: 'Mend server groups'};
const names = 'names, with commas between';

// What each goal adds to the body.
const options = {
  make_room: values => ({request: requestOf(values)}),
  consolidate: values => ({hosts: commaList(values.hosts)}),
  spread: values => ({tolerance_percent: +values.tolerance}),
  groups: values => ({soft: values.policies === 'all'}),
};

function fields() {
  const only = (goal, ...controls) => el('fieldset', {'data-goal': goal}, controls);
  return [
    select('Goal', 'goal', goals),
    only('make_room', requestFields()),
    only('consolidate', input('Hosts to empty', 'hosts', {placeholder: names}, 'With none, as many as possible.')),
    only('spread', input('Gap that is good enough, in points', 'tolerance', {type: 'number', min: 0, max: 100, step: 'any', value: 10, required: ''})),
    only('groups', select('Policies', 'policies', {'': 'hard ones', all: 'soft ones too'})),
    el('div.row', input('Move only in zone', 'within', {placeholder: 'any'}),
      input('Most moves', 'max_moves', {type: 'number', min: 1, max: 1000, value: 100, required: ''})),
    input('Leave these hosts alone', 'ignore', {placeholder: names}),
  ];
}

function adjust(form) {
  for (const part of form.querySelectorAll('[data-goal]')) part.disabled = part.hidden = part.dataset.goal !== form.elements.goal.value;
  adjustRequest(form);
}

async function answer(values, signal) {
  const body = {
    goal: values.goal, ...options[values.goal](values),
    availability_zone: values.within, ignore_hosts: commaList(values.ignore), max_moves: +values.max_moves,
  };
  return planPanel(await call('rebalance/plan', {body, signal}), signal);
}

const open = ({state, signal}) => question({
  state, signal, answer, adjust, fields: fields(), button: 'Plan the moves',
  intro: empty('What should move?', 'A plan changes nothing. You can then start it as a rollout.'),
});

export const view = {id: 'rebalance', title: 'Rebalance', open};
