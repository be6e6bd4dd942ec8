// How many more fit: of each flavor, or of the request in the form.
import {address} from './address.js';
import {call} from './api.js';
import {caveats} from './caveats.js';
import {el, empty, facts, hostLink, joined, name, part, table} from './dom.js';
import {count, gigabytes, megabytes, number} from './format.js';
import {input, question, select} from './question.js';
import {adjustRequest, requestFields, requestOf} from './request.js';

const room = ({vcpus, memory_mb, disk_gb}) => `${count(vcpus, 'vCPU')}, ${megabytes(memory_mb)} RAM, ${gigabytes(disk_gb)} disk`;
const fits = capacity => `${capacity.exact ? '' : 'about '}${number(capacity.fits)}`;
const byZone = zones => joined(Object.keys(zones).sort().map(zone => [name(zone), `:\u00a0${number(zones[zone])}`]));
const runsOut = ({limits: [first]}) => first ? first.runs_out ?? ['no host passes ', name(first.filter)] : '–';

function allFlavors(answer) {
  const {flavors, free, stranded, stranded_hosts, pools} = answer;
  return [
    flavors.length > 0
      ? table(['Flavor', 'Fit', 'By zone', 'Runs out first'], flavors.map(flavor => [
        [el('a', {href: address('capacity', {of: 'request', flavor: flavor.id})}, name(flavor.name)), el('div', el('small', room(flavor.size)))],
        fits(flavor), byZone(flavor.zones), runsOut(flavor)]))
      : empty('This source has no flavors', 'Count volumes instead.'),
    facts({
      Free: flavors.length > 0 && room(free),
      Stranded: stranded && [room(stranded), el('div', el('small', 'What is left even if each host is filled with the flavor that uses most of it'))],
      'Local pools': `${gigabytes(pools.room_gb)} of room; the largest volume that fits has ${gigabytes(pools.largest_volume_gb)}`,
    }),
    stranded_hosts.length > 0 && part('Most stranded room',
      table(['Host', 'Stranded'], stranded_hosts.slice(0, 10).map(host => [hostLink(host.host), room(host)]))),
    caveats(answer),
  ];
}

function oneRequest(capacity) {
  return [
    el('p.figure', `Room for ${fits(capacity)} more`),
    facts({
      'By zone': byZone(capacity.zones), 'Runs out first': runsOut(capacity),
      'With local volumes': capacity.fits_local < capacity.fits && number(capacity.fits_local),
      'Left over': Object.values(capacity.left_over).some(Boolean) && room(capacity.left_over),
    }),
    caveats(capacity),
    table(['Stopped by', 'Hosts', 'Fit there', 'For example'],
      capacity.limits.map(limit => [name(limit.filter), number(limit.hosts), number(limit.fits), name(limit.example)])),
  ];
}

async function answer(values, signal) {
  if (!values.of) return allFlavors(await call('capacity', {signal}));
  const request = values.of === 'volumes' ? {volumes: [{size_gb: +values.size_gb, volume_type: values.type}]} : requestOf(values);
  return oneRequest(await call('capacity', {body: {request}, signal}));
}

function open({state, signal}) {
  const sets = {
    request: el('fieldset', requestFields({count: false})),
    volumes: el('fieldset', el('div.row',
      input('Size, GB', 'size_gb', {type: 'number', min: 1, value: 100, required: ''}), input('Type or class', 'type', {placeholder: 'default'}))),
  };
  return question({
    state, signal, answer, eager: true, button: 'How many fit?',
    fields: [select('Count', 'of', {'': 'Every flavor', request: 'One request', volumes: 'Local volumes'}), Object.values(sets)],
    adjust(form) {
      for (const [of, set] of Object.entries(sets)) set.hidden = set.disabled = form.elements.of.value !== of;
      adjustRequest(form);
    },
  });
}

export const view = {id: 'capacity', title: 'Capacity', open};
