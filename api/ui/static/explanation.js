// How a decision came about, for past ones and for dry runs.
import {badge, el, hostLink, joined, name, notice, part, table} from './dom.js';
import {count, gigabytes, number} from './format.js';
import {funnel, ranking, shares} from './pictures.js';

export const localBadge = ({local}) => local !== undefined && (local ? badge('good', 'data is local') : badge('warn', 'data is not local'));

const weighed = host => Object.keys(host.weights ?? {}).length > 0;

// servers lists a decision's, each with the id that Nova gave it, its name if that is known, and its placement.
export function servers({placements = [], request = {}, servers: given = {}}) {
  const novas = new Map(Object.entries(given).map(([id, provisional]) => [provisional, id]));
  const ids = placements.length > 0 ? placements.map(p => novas.get(p.instance_id) ?? p.instance_id) : request.instance_ids ?? Object.keys(given);
  const nameOf = i => request.name && (request.num_instances > 1 ? `${request.name}-${i + 1}` : request.name);
  return ids.map((id, i) => ({id, name: nameOf(i), placement: placements[i]}));
}

function placementTable(all, shown, {onPools, madeUp, pick}) {
  function label(server, i) {
    const text = name(server.name ?? (madeUp ? number(i + 1) : server.id));
    if (!pick || all.length === 1) return text;
    return el('button.link', {type: 'button', 'data-key': `server/${server.id}`, 'aria-current': server === shown, onclick: () => pick(server.id)}, text);
  }
  return table([onPools ? 'Volume' : 'Server', 'Host', 'Pools', 'Alternates'], all.map((server, i) => {
    const p = server.placement;
    return [
      label(server, i), [p.host ? hostLink(p.host, i) : '–', ' ', localBadge(p)],
      p.pools ? joined(p.pools.map(pool => [name(pool.pool), ` (${gigabytes(pool.size_gb)})`])) : '–',
      p.alternates.length > 0 ? joined(p.alternates.map(name)) : '–',
    ];
  }));
}

function whyNoScores({replayed, filters}, placement, isFirst) {
  if (replayed) return 'This request was a repeat, and got its earlier answer. Nothing was weighed.';
  const alone = isFirst ? filters.at(-1)?.out === 1 : placement.alternates.length === 0;
  if (alone) return 'It was the only host left after the filters, so there was nothing to weigh it against.';
  return 'No weigher is enabled, or the server had been placed before.';
}

// explanation shows the scores of the server whose id is chosen, or else of the first. With pick, the user can choose another.
export function explanation(decision, {chosen, pick} = {}) {
  const {filters = [], hosts = [], warnings = [], delegated = [], request} = decision, onPools = Boolean(request?.volume_operation);
  const all = servers(decision).filter(server => server.placement), shown = all.find(server => server.id === chosen) ?? all[0];
  const passed = hosts.filter(host => host.passed && weighed(host)), rejected = hosts.filter(host => !host.passed);
  const madeUp = !request || request.dry_run && !request.instance_ids, ofFirst = all.length > 1 ? ', for the first server' : '';
  const placed = all.length > 0 && placementTable(all, shown, {onPools, madeUp, pick});
  const scores = shown && !onPools && part(
    ['Weigher shares of ', name(shown.placement.host), all.length > 1 && [', for server ', number(all.indexOf(shown) + 1), ' of ', number(all.length)]],
    weighed(shown.placement) ? shares(shown.placement) : el('p.faint', whyNoScores(decision, shown.placement, shown === all[0])));
  return [
    warnings.map(warning => notice('warn', warning)),
    delegated.map(left => notice('warn', name(left.name), ` is left to Nova: ${left.why}`)),
    all.length === 1 && placed,
    scores,
    filters.length > 0 && part(`${onPools ? 'Pools' : 'Hosts'} left after each filter${ofFirst}`, funnel(filters)),
    passed.length > 1 && part(`Hosts that passed${ofFirst}`, ranking(passed, (host, i) => [el('span.faint', `${number(host.rank ?? i + 1)}. `), hostLink(host.name, 'passed')])),
    all.length > 1 && part(count(all.length, 'server'), placed),
    rejected.length > 0 && table(['Rejected, for example', 'By', 'Because'],
      rejected.map(host => [onPools ? name(host.name) : hostLink(host.name, 'rejected'), name(host.rejected_by), name(host.reason ?? '–')])),
  ];
}
