// The form that asks where a request would land. It only makes dry runs.
import {call} from './api.js';
import {card, el, empty, field, fill, hostLink, name, notice} from './dom.js';
import {explanation} from './explanation.js';
import {number, weight} from './format.js';

// The last entries, so that a look at a host does not clear the form.
let remembered = {vcpus: 2, memory_mb: 4096, root_gb: 20, count: 1};

function pairs(text, what) {
  return text.split('\n').filter(line => line.trim()).map(line => {
    const [, key, value] = line.match(/^([^=]+)=(.*)/) ?? [];
    if (!key) throw new Error(`${what}: "${line}" must be name=value.`);
    return [key.trim(), value.trim()];
  });
}

function requestOf(form) {
  const size = form.flavor ? {name: form.flavor} : {vcpus: +form.vcpus, memory_mb: +form.memory_mb, root_gb: +form.root_gb};
  const hints = new Map(form.volume ? [['same_host_volume_id', [form.volume]]] : []);
  for (const [key, value] of pairs(form.hints, 'Hints')) hints.set(key, [...hints.get(key) ?? [], value]);
  return {
    dry_run: true, focus: {best: 5, hosts: [...new Set(form.why.split(',').map(host => host.trim()).filter(Boolean))]},
    flavor: {...size, extra_specs: Object.fromEntries(pairs(form.specs, 'Extra specs'))}, image: {name: form.image},
    num_instances: +form.count, availability_zone: form.zone, project_id: form.project, scheduler_hints: Object.fromEntries(hints),
    volumes: form.new_gb ? [{size_gb: +form.new_gb, volume_type: form.volume_type}] : [], locality: form.locality || null,
  };
}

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

async function answerTo(form, signal) {
  const body = requestOf(form);
  const answer = await call('schedule', {body, signal}).catch(error => error.answer?.error?.code === 'no_valid_host' ? error.answer : Promise.reject(error));
  const {error, placements} = answer;
  return [
    el('p.figure', error ? 'It would not fit' : [placements.length > 1 ? 'The first would land on ' : 'It would land on ', name(placements[0].host)]),
    error && notice('bad', error.message),
    el('div.stack.tight', body.focus.hosts.map(host => whyNot(host, answer))),
    explanation(answer),
  ];
}

function fields() {
  const input = (label, key, attributes, help) => field(label, el('input', {name: key, autocomplete: 'off', spellcheck: false, ...attributes}), help);
  const amount = (label, key, min, more = {required: ''}) => input(label, key, {type: 'number', min, ...more});
  const lines = (label, key) => field(label, el('textarea', {name: key, rows: 2, spellcheck: false, placeholder: 'name=value, one a line'}));
  return [
    el('div.row', amount('vCPUs', 'vcpus', 0), amount('RAM, MB', 'memory_mb', 0), amount('Disk, GB', 'root_gb', 0)),
    el('div.row', input('Or a flavor', 'flavor', {placeholder: 'name or id'}), amount('Instances', 'count', 1)),
    el('div.row', input('Zone', 'zone', {placeholder: 'any'}), input('Project id', 'project')),
    input('Beside the volume', 'volume', {placeholder: 'volume id'}),
    input('Why not these hosts?', 'why', {placeholder: 'names, with commas between'}),
    el('details', el('summary', 'New volume, image, hints, extra specs'), el('div.stack',
      el('div.row', amount('New volume, GB', 'new_gb', 1, {}), input('Volume type', 'volume_type')),
      field('Locality', el('select', {name: 'locality'}, ['', 'strict-local', 'best-effort', 'disabled'].map(value => el('option', {value}, value || 'as configured')))),
      input('Image', 'image', {placeholder: 'name or id'}), lines('Hints', 'hints'), lines('Extra specs', 'specs'))),
    el('button.primary', 'Where would it land?'),
  ];
}

export function ask({params, signal}) {
  const result = card(null, empty('Where would this land, and why not there?', 'This is a dry run on the cloud as it is now. It claims nothing.'));
  const form = el('form.card', {onsubmit, oninput: remember}, fields());
  const controls = [...form.elements].filter(control => control.name);
  let latest;

  function remember() {
    remembered = Object.fromEntries(controls.map(control => [control.name, control.value.trim()]));
    for (const key of ['vcpus', 'memory_mb', 'root_gb']) form.elements[key].disabled = remembered.flavor !== '';
  }

  async function onsubmit(event) {
    event.preventDefault();
    remember();
    latest = event;
    fill(result, empty('Asking…'));
    const content = await answerTo(remembered, signal).catch(error => notice('bad', error.message));
    if (latest === event) fill(result, content);
  }

  for (const control of controls) control.value = params.get(control.name) ?? remembered[control.name] ?? '';
  form.querySelector('details').open = [...form.querySelectorAll('details [name]')].some(control => control.value);
  result.ariaLive = 'polite';
  remember();
  return el('div.split.side-first', form, result);
}
