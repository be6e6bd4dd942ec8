// How a decision came about, for past ones and for dry runs.
import {badge, el, hostLink, joined, name, notice, part, table} from './dom.js';
import {count, gigabytes, number} from './format.js';
import {funnel, ranking, shares} from './pictures.js';

const mostPlacements = 10;

export const localBadge = ({local}) => local !== undefined && (local ? badge('good', 'data is local') : badge('warn', 'data is not local'));

function placementRows(placements) {
  const more = placements.length - mostPlacements;
  return [
    table(['Host', 'Pools', 'Alternates'], placements.slice(0, mostPlacements).map((p, i) => [
      [p.host ? hostLink(p.host, i) : '–', ' ', localBadge(p)],
      p.pools ? joined(p.pools.map(pool => [name(pool.pool), ` (${gigabytes(pool.size_gb)})`])) : '–',
      p.alternates.length > 0 ? joined(p.alternates.map(name)) : '–',
    ])),
    more > 0 && el('small', `and ${count(more, 'more instance')}`),
  ];
}

export function explanation({placements = [], filters = [], hosts = [], warnings = [], delegated = []}, onPools) {
  const passed = hosts.filter(host => host.passed && host.weights), rejected = hosts.filter(host => !host.passed);
  return [
    warnings.map(warning => notice('warn', warning)),
    delegated.map(left => notice('warn', name(left.name), ` is left to Nova: ${left.why}`)),
    placements.length > 0 && placementRows(placements),
    filters.length > 0 && part(`${onPools ? 'Pools' : 'Hosts'} left after each filter`, funnel(filters)),
    placements[0]?.weights && part(['Weigher shares of ', name(placements[0].host)], shares(placements[0])),
    passed.length > 1 && part('Hosts that passed', ranking(passed, (host, i) => [el('span.faint', `${number(host.rank ?? i + 1)}. `), hostLink(host.name, 'passed')])),
    rejected.length > 0 && table(['Rejected, for example', 'By', 'Because'],
      rejected.map(host => [onPools ? name(host.name) : hostLink(host.name, 'rejected'), name(host.rejected_by), name(host.reason ?? '–')])),
  ];
}
