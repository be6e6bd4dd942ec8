// What losing hosts would do.
import {call} from './api.js';
import {caveats} from './caveats.js';
import {badge, el, hostLink, joined, name, notice, part, serverLink, table} from './dom.js';
import {count, gigabytes, number} from './format.js';
import {commaList, input, question} from './question.js';
import {nouns} from './source.js';

const mostRows = 100;

// listing shows the start of a list that has total entries, or nothing if it has none.
function listing(title, total, headings, list, cells) {
  const shown = list.slice(0, mostRows);
  return total > 0 && part(`${title}: ${number(total)}`, table(headings, shown.map(cells)),
    shown.length < total && el('small', `The first ${number(shown.length)} are shown. berth headroom -o json lists more.`));
}

function details({counts, stranded, volumes, placed, needs_named_hosts}) {
  const server = s => [serverLink(s.instance_id, s.name), hostLink(s.from, s.instance_id)];
  return [
    listing('Stranded', counts.stranded, [nouns.Server, 'From', 'Why'], stranded, s => [...server(s), name(s.reason)]),
    listing('Volumes with no other copy', counts.data_lost, ['Volume', 'Size', nouns.Project, 'Used by'], volumes,
      v => [name(v.id), gigabytes(v.size_gb), name(v.project_id ?? '–'), v.servers.length > 0 ? joined(v.servers.map(id => serverLink(id))) : '–']),
    needs_named_hosts && notice('warn', 'Evacuate to these hosts: the scheduler\'s own choices would strand more.'),
    listing('Placed again', counts.placed, [nouns.Server, 'From', 'To'], placed, s => [...server(s), hostLink(s.to, s.instance_id)]),
  ];
}

function anyOne(state, kind, answer) {
  const chosen = answer.cases.find(c => c.name === state.get('case')) ?? answer.cases[0];
  return [
    el('p.figure', answer.survives ? ['It survives losing any one ', name(kind)] : `${number(answer.failing_cases)} of ${count(answer.total_cases, 'case')} would do harm`),
    caveats(answer),
    chosen && el('div.stack', {'aria-label': 'Chosen case'}, el('h2', 'If ', name(chosen.name), ' were lost'), details(chosen)),
    listing('Cases, the worst first', answer.total_cases, ['Lost', 'Outcome', 'Placed', 'Stranded', 'Volumes lost'], answer.cases, c => [
      el('a', {href: state.link({any: kind, case: c.name}), 'aria-current': c === chosen ? 'true' : null}, name(c.name)),
      c.survives ? badge('good', 'survives') : badge('bad', 'harm'), number(c.counts.placed), number(c.counts.stranded), number(c.counts.data_lost)]),
  ];
}

function open({state, signal}) {
  async function answer({lose, any}, signal) {
    if (!lose) return anyOne(state, any, await call('headroom', {body: {lose_any: any}, signal}));
    const loss = await call('headroom', {body: {lose: commaList(lose)}, signal}), [only] = loss.cases;
    return [
      el('p.figure', loss.survives ? 'It survives that' : `${count(only.counts.stranded, nouns.server)} stranded, ${count(only.counts.data_lost, 'volume')} lost`),
      caveats(loss), details(only),
    ];
  }
  return question({
    state, signal, answer, eager: true, button: 'What would be lost?',
    fields: [
      input('Lose any one', 'any', {value: 'host', required: ''}, 'host, zone, or a key of aggregates\' metadata, such as rack'),
      input('Or these hosts', 'lose', {placeholder: 'names, with commas between'}),
    ],
    adjust({elements}) {
      elements.any.disabled = elements.lose.value.trim() !== '';
    },
  });
}

export const view = {id: 'headroom', title: 'Headroom', open};
