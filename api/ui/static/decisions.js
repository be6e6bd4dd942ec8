import {call, live} from './api.js';
import {choice, pager, search} from './controls.js';
import {badge, card, el, empty, facts, joined, name, notice, refill, reveal, table} from './dom.js';
import {explanation} from './explanation.js';
import {count, gigabytes, megabytes, time, words} from './format.js';

const filters = {all: {}, placed: {outcome: 'placed'}, refused: {outcome: 'no_valid_host'}, real: {dry_run: 'false'}};
const outcome = d => badge({placed: 'good', no_valid_host: 'warn'}[d.outcome] ?? 'bad', words(d.outcome));
const size = r => r.volume_operation ? `${r.volume_operation} volume, ${gigabytes(r.volumes[0].size_gb)}` : `${r.num_instances > 1 ? `${r.num_instances} × ` : ''}${count(r.vcpus, 'vCPU')}, ${megabytes(r.memory_mb)}`;
// A sequence alone would repeat after a restart.
const keyOf = d => `${d.sequence}/${d.at}`;

function details(d) {
  const r = d.request, ids = Object.keys(d.servers ?? {}).concat(r.instance_ids ?? (r.dry_run ? [] : d.placements.map(p => p.instance_id)));
  return [
    el('div.row', el('h2', `Decision ${d.sequence}`), outcome(d), r.dry_run && badge('idle', 'dry run'), r.move && badge('busy', 'move'), el('small', `${d.took_ms} ms`)),
    d.message && notice('warn', d.message),
    facts({
      Asked: [r.flavor && [name(r.flavor), ': '], size(r), r.root_gb > 0 && `, ${gigabytes(r.root_gb)} disk`],
      Project: r.project_id && name(r.project_id),
      Zone: r.availability_zone && name(r.availability_zone),
      Hints: Object.entries(r.scheduler_hints ?? {}).map(([key, values]) => el('div', name(key), ' = ', joined(values.map(name)))),
      Volumes: joined((r.volumes ?? []).map(v => v.id ? name(v.id) : `new, ${gigabytes(v.size_gb)}`)),
      Instances: joined(ids.slice(r.volume_operation ? 1 : 0, 3).map(name).concat(ids.length > 3 ? ['…'] : [])),
      Request: d.request_id && name(d.request_id),
    }),
    explanation(d, Boolean(r.volume_operation)),
  ];
}

function open({state, signal}) {
  const host = state.get('host');
  let page, chosen;
  const list = el('div.stack'), panel = el('section.card', {'aria-label': 'Chosen decision'}), pages = pager(state, () => feed.refresh());

  // The panel follows the newest decision until one is chosen.
  function draw(next = page) {
    page = next;
    content.hidden = false;
    const shown = chosen ?? page.decisions[0];
    const rows = page.decisions.map(d => [
      el('button.link', {type: 'button', 'data-key': keyOf(d), 'aria-current': keyOf(d) === keyOf(shown), onclick: () => { chosen = d; draw(); reveal(panel); }}, time(d.at)),
      [outcome(d), d.request.dry_run && el('small', ' dry run')], size(d.request),
      d.placements.length > 0 ? [name(d.placements[0].host || d.placements[0].pools[0].pool), d.placements.length > 1 && ` +${d.placements.length - 1}`] : '–',
    ]);
    const none = query.value || host || filter.value !== 'all' ? empty('No recent decision matches') : empty('No decisions yet', 'This process has made none. ', el('a', {href: '#ask'}, 'Try a dry run.'));
    refill(list, rows.length > 0 ? table(['Time', 'Outcome', 'Asked', 'Host'], rows) : none, pages.buttons(page.next_marker));
    refill(panel, shown ? details(shown) : empty('Nothing to explain'));
  }

  function restart() {
    chosen = undefined;
    feed.refresh();
  }

  function load(signal) {
    const id = query.value;
    return call(id ? `decisions/${encodeURIComponent(id)}` : 'decisions', {params: {...filters[filter.value], host, limit: 20, marker: pages.marker}, signal})
      .catch(error => id && [400, 404].includes(error.status) ? {decisions: []} : Promise.reject(error));
  }

  const filter = choice(state, 'show', 'Show', {all: 'All', placed: 'Placed', refused: 'Refused', real: 'No dry runs'}, restart);
  const query = search(state, 'q', 'Instance or request id', restart);
  const content = el('div.split.halves', {hidden: ''}, card(null, el('div.row.spread', filter.node, query.node),
    host && el('p', 'Only those that chose ', name(host), '. ', el('a', {href: '#decisions'}, 'Show all')), list), panel);
  const feed = live({signal, seconds: 3, load, draw});
  return [feed.status, content];
}

export const view = {id: 'decisions', title: 'Decisions', open};
