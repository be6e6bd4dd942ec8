// The fields that describe a request for servers, for a question's form.
import {el, field} from './dom.js';
import {input, select} from './question.js';

const sizes = ['vcpus', 'memory_mb', 'root_gb'];

// requestFields puts those in more before the ones that are folded away. Without count, the request is for one server.
export function requestFields({count = true, more} = {}) {
  const amount = (label, key, min, value) => input(label, key, {type: 'number', min, value, required: value ? '' : null});
  const lines = (label, key) => field(label, el('textarea', {name: key, rows: 2, maxlength: 4000, spellcheck: false, placeholder: 'name=value, one a line'}));
  return [
    el('div.row', amount('vCPUs', 'vcpus', 0, 2), amount('RAM, MB', 'memory_mb', 0, 4096), amount('Disk, GB', 'root_gb', 0, 20)),
    el('div.row', input('Or a flavor', 'flavor', {placeholder: 'name or id'}), count && amount('Instances', 'count', 1, 1)),
    el('div.row', input('Zone', 'zone', {placeholder: 'any'}), input('Project id', 'project')),
    input('Beside the volume', 'volume', {placeholder: 'volume id'}),
    more,
    el('details', el('summary', 'New volume, image, hints, extra specs'), el('div.stack',
      el('div.row', amount('New volume, GB', 'new_gb', 1), input('Volume type', 'volume_type')),
      select('Locality', 'locality', {'': 'as configured', 'strict-local': 'strict-local', 'best-effort': 'best-effort', disabled: 'disabled'}),
      input('Image', 'image', {placeholder: 'name or id'}), lines('Hints', 'hints'), lines('Extra specs', 'specs'))),
  ];
}

// adjustRequest is a question's adjust: a flavor takes the place of the sizes.
export function adjustRequest({elements}) {
  for (const key of sizes) elements[key].disabled = elements.flavor.value.trim() !== '';
}

function pairs(text, what) {
  return text.split('\n').filter(line => line.trim()).map(line => {
    const [, key, value] = line.match(/^([^=]+)=(.*)/) ?? [];
    if (!key) throw new Error(`${what}: "${line}" must be name=value.`);
    return [key.trim(), value.trim()];
  });
}

// requestOf makes a body for POST /v1/schedule of the fields' values.
export function requestOf(values) {
  const size = values.flavor ? {name: values.flavor} : Object.fromEntries(sizes.map(key => [key, +values[key]]));
  const hints = new Map(values.volume ? [['same_host_volume_id', [values.volume]]] : []);
  for (const [key, value] of pairs(values.hints, 'Hints')) hints.set(key, [...hints.get(key) ?? [], value]);
  return {
    flavor: {...size, extra_specs: Object.fromEntries(pairs(values.specs, 'Extra specs'))}, image: {name: values.image},
    num_instances: +(values.count ?? 1), availability_zone: values.zone, project_id: values.project, scheduler_hints: Object.fromEntries(hints),
    volumes: values.new_gb ? [{size_gb: +values.new_gb, volume_type: values.volume_type}] : [], locality: values.locality || null,
  };
}
