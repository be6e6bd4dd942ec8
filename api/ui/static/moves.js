// The moves of a plan or of a rollout.
import {el, hostLink, name, serverLink, table} from './dom.js';
import {count, gigabytes} from './format.js';
import {nouns} from './source.js';

const mostShown = 200;

// A volume moves between pools, and a server between hosts. Kubernetes and Longhorn choose for themselves.
function place(move, where) {
  if (!where) return move.volume ? 'where Longhorn puts it' : 'where Kubernetes puts it';
  return move.volume ? name(where) : hostLink(where, move.server);
}

export function moveTable(moves) {
  return [
    table([nouns.Server, 'What moves', 'From', 'To', 'Copies'], moves.slice(0, mostShown).map(move => [
      move.server ? serverLink(move.server, move.volume ? undefined : move.name) : '–',
      [move.volume ? ['volume ', name(move.name ?? move.volume)] : `the ${nouns.server}`, move.error && el('div', el('small', move.error))],
      move.from ? place(move, move.from) : '–', place(move, move.to), gigabytes(move.copy_gb),
    ])),
    moves.length > mostShown && el('small', `and ${count(moves.length - mostShown, 'more move')}`),
  ];
}
