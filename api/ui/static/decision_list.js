// The search of decisions. In the address, pick is the chosen one's number, and server the id of one of its servers.
import {call, live} from './api.js';
import {choice, pager, search} from './controls.js';
import {badge, card, el, empty, facts, hostLink, joined, name, notice, refill, reveal, table} from './dom.js';
import {explanation, servers} from './explanation.js';
import {count, gigabytes, megabytes, time, words} from './format.js';

const filters = {all: {}, placed: {outcome: 'placed', dry_run: 'false'}, refused: {outcome: 'no_valid_host'}, real: {dry_run: 'false'}};
// Other views link here with these, which have no control of their own.
const narrowings = {host: 'that chose ', cause: 'refused for ', project_id: 'of project ', since: 'since ', until: 'until '};

export const outcome = d => badge({placed: 'good', no_valid_host: 'warn'}[d.outcome] ?? 'bad', words(d.outcome));
const size = r => r.volume_operation ? `${r.volume_operation} volume, ${gigabytes(r.volumes[0].size_gb)}` : `${r.num_instances > 1 ? `${r.num_instances} × ` : ''}${count(r.vcpus, 'vCPU')}, ${megabytes(r.memory_mb)}`;
const shortID = id => /^[0-9a-f-]{36}$/.test(id) ? el('span', {title: id}, `…${id.slice(-8)}`) : name(id);

// serverOf is the one of a decision's servers that has an id, or else the first.
function serverOf(d, id) {
  const all = servers(d);
  return all.find(server => server.id === id) ?? all[0] ?? {name: d.request.name};
}

function details(d, chosen, pick) {
  const r = d.request, server = serverOf(d, chosen), madeUp = r.dry_run && !r.instance_ids;
  const [id, place] = r.volume_operation ? [r.instance_ids[1]] : [!madeUp && server.id, server.placement];
  return [
    el('div.row', el('h2', `Decision ${d.sequence}`), outcome(d), r.dry_run && badge('idle', d.shadow ? 'shadow' : 'dry run'), r.move && badge('busy', 'move'),
      d.unsaved && badge('warn', 'not stored yet'), el('small', `${time(d.at)}, in ${d.took_ms} ms`)),
    d.message && notice('warn', d.message),
    facts({
      Server: joined([server.name, id].filter(Boolean).map(name)),
      Host: d.placements.length > 1 && hostLink(place.host, 'chosen'),
      Asked: [r.flavor && [name(r.flavor), ': '], size(r), r.root_gb > 0 && `, ${gigabytes(r.root_gb)} disk`],
      Project: r.project_id && name(r.project_id),
      Zone: r.availability_zone && name(r.availability_zone),
      Hints: Object.entries(r.scheduler_hints ?? {}).map(([key, values]) => el('div', name(key), ' = ', joined(values.map(name)))),
      Volumes: joined((r.volumes ?? []).map(v => v.id ? name(v.id) : `new, ${gigabytes(v.size_gb)}`)),
      Request: d.request_id && name(d.request_id),
      'Nova chose': d.shadow && [name(d.shadow.nova_host ?? 'no host'), ` (${d.shadow.outcome})`, d.shadow.why && el('div', name(d.shadow.why))],
    }),
    explanation(d, {chosen: server.id, pick}),
  ];
}

function cells(d) {
  const server = serverOf(d, d.matched), place = server.placement, others = d.request.num_instances - 1;
  const label = server.name ? name(server.name) : server.id && !(d.request.dry_run && !d.request.instance_ids) && shortID(server.id);
  return [
    [outcome(d), d.request.dry_run && el('small', d.shadow ? ' shadow' : ' dry run')],
    label ? [label, others > 0 && el('small', ` +${others}`)] : '–', size(d.request),
    place ? name(place.host || place.pools[0].pool) : '–',
  ];
}

export function decisionList({state, signal}) {
  const list = el('div.stack'), panel = el('section.card', {'aria-label': 'Chosen decision'}), pages = pager(state, () => feed.refresh());
  const narrowed = Object.keys(narrowings).filter(key => state.get(key));
  const numbered = (decisions, number) => decisions.find(d => String(d.sequence) === number);
  let page;

  function choose(changes) {
    state.set(changes);
    draw();
    reveal(panel);
  }

  // The panel follows the newest decision until one is picked, or searched for by its number.
  function draw(next = page) {
    page = next;
    content.hidden = false;
    const picked = state.get('pick');
    const shown = picked ? numbered(page.decisions.concat(page.picked), picked) : numbered(page.decisions, query.value.replace('#', '')) ?? page.decisions[0];
    const rows = page.decisions.map(d => [
      el('button.link', {type: 'button', 'data-key': d.sequence, 'aria-current': d === shown, onclick: () => choose({pick: d.sequence, server: d.matched})}, time(d.at)),
      ...cells(d),
    ]);
    const none = query.value || narrowed.length > 0 || filter.value !== 'all' ? empty('No recent decision matches', query.value && 'Berth has none on what was placed without it, or before the oldest decision that it keeps.') : empty('No decisions yet', el('a', {href: '#ask'}, 'Try a dry run.'));
    refill(list, (page.warnings ?? []).map(warning => notice('warn', warning)),
      rows.length > 0 ? table(['Time', 'Outcome', 'Server', 'Asked', 'Host'], rows) : none, pages.buttons(page.next_marker));
    refill(panel, shown ? details(shown, state.get('server') || shown.matched, server => choose({pick: shown.sequence, server}))
      : picked ? empty('No such decision', 'Decision ', name(picked), ' is no longer kept, or never was.') : empty('Nothing to explain'));
  }

  function restart() {
    state.set({pick: '', server: ''}, {replace: true});
    feed.refresh();
  }

  async function load(signal) {
    const params = {...filters[filter.value], ...Object.fromEntries(narrowed.map(key => [key, state.get(key)])), q: query.value, limit: 20, marker: pages.marker};
    const found = await call('decisions', {params, signal}), sequence = state.get('pick');
    const elsewhere = /^[1-9]\d{0,14}$/.test(sequence) && !numbered(found.decisions, sequence);
    return {...found, picked: elsewhere ? (await call('decisions', {params: {sequence}, signal})).decisions : []};
  }

  const filter = choice(state, 'show', 'Show', {all: 'All', placed: 'Placed', refused: 'Refused', real: 'No dry runs'}, restart);
  const query = search(state, 'q', 'Name, id or number', restart);
  const content = el('div.split.halves', {hidden: ''}, card(null, el('div.row.spread', filter.node, query.node),
    narrowed.length > 0 && el('p', 'Only those ', joined(narrowed.map(key => [narrowings[key], name(state.get(key))])), '. ', el('a', {href: '#decisions'}, 'Show all')),
    list), panel);
  const feed = live({signal, seconds: 3, load, draw});
  return [feed.status, content];
}
