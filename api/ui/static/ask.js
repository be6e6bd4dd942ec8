// The form that asks where a request would land. It only makes dry runs.
import {call} from './api.js';
import {el, empty, hostLink, name, notice} from './dom.js';
import {explanation} from './explanation.js';
import {number, weight} from './format.js';
import {commaList, input, question} from './question.js';
import {adjustRequest, requestFields, requestOf} from './request.js';

function whyNot(host, {hosts = [], placements = [], filters}) {
  const verdict = hosts.find(v => v.name === host), [winner] = placements;
  if (!verdict) return notice('idle', 'There is no host ', name(host), '.');
  const say = (tone, ...text) => notice(tone, el('strong', hostLink(host)), text);
  if (!verdict.passed) return say('warn', ' is rejected by ', name(verdict.rejected_by), ': ', name(verdict.reason));
  if (placements.some(p => p.host === host)) return say('good', ' is chosen.');
  const [worst, gap] = Object.entries(winner.weights ?? {}).map(([weigher, share]) => [weigher, share - verdict.weights[weigher]]).sort((a, b) => b[1] - a[1])[0] ?? [];
  return say('busy', ` fits, and ranks ${number(verdict.rank)} of ${number(filters.at(-1).out)}. `, verdict.weight < winner.weight
    ? ['It loses most on ', name(worst), `, by ${weight(gap)}.`]
    : 'It weighs no less than the chosen host; the name, or a draw among the best, decided.');
}

async function answerTo(values, signal) {
  const body = {...requestOf(values), dry_run: true, focus: {best: 5, hosts: commaList(values.why)}};
  const answer = await call('schedule', {body, signal}).catch(error => error.answer?.error?.code === 'no_valid_host' ? error.answer : Promise.reject(error));
  const {error, placements} = answer;
  return [
    el('p.figure', error ? 'It would not fit' : [placements.length > 1 ? 'The first would land on ' : 'It would land on ', name(placements[0].host)]),
    error && notice('bad', error.message),
    el('div.stack.tight', body.focus.hosts.map(host => whyNot(host, answer))),
    explanation(answer),
  ];
}

const open = ({state, signal}) => question({
  state, signal, answer: answerTo, adjust: adjustRequest, button: 'Where would it land?',
  fields: requestFields({more: input('Why not these hosts?', 'why', {placeholder: 'names, with commas between'})}),
  intro: empty('Where would this land, and why not there?', 'This is a dry run on the cloud as it is now. It claims nothing.'),
});

export const view = {id: 'ask', title: 'What if', open};
