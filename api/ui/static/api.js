// Calls to /v1. The token lasts as long as the tab, and goes nowhere else.
import {markLost} from './connection.js';
import {el, empty, fill, notice} from './dom.js';

const patienceSeconds = 60;

export const token = {
  get: () => sessionStorage.getItem('berth.token'),
  set: value => sessionStorage.setItem('berth.token', value),
  forget: () => sessionStorage.removeItem('berth.token'),
};

// Refusal is an answer other than 2xx.
export class Refusal extends Error {
  constructor(status, answer) {
    super(answer?.error?.message ?? `The answer was HTTP ${status}, and not Berth's.`);
    Object.assign(this, {status, answer});
  }
}

// NoAnswer is a call that got none. The page's frame already says so.
export class NoAnswer extends Error {}

// call leaves empty parameters out, and sends an offered token in place of the kept one. If the kept one is invalid,
// or may not even read, the refusal is also raised as the window's event "denied".
export async function call(path, {params = {}, body, signal, offered}) {
  const sent = offered ?? token.get();
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  const headers = {'Content-Type': 'application/json', ...sent && {'X-Auth-Token': sent}};
  const response = await fetch(`../v1/${path}?${query}`, {
    method: body ? 'POST' : 'GET', body: body && JSON.stringify(body), headers, cache: 'no-store', redirect: 'error',
    signal: AbortSignal.any([signal, AbortSignal.timeout(1000 * patienceSeconds)]),
  }).catch(error => {
    signal.throwIfAborted();
    if (error.name === 'TimeoutError') throw new Error(`No answer came in ${patienceSeconds} seconds.`);
    markLost();
    throw new NoAnswer('No answer came.');
  });
  const answer = await response.json().catch(() => null);
  signal.throwIfAborted();
  if (response.ok && answer) return answer;
  const refusal = new Refusal(response.status, answer);
  const denied = response.status === 401 || response.status === 403 && sent && !body;
  if (denied && !offered) dispatchEvent(new CustomEvent('denied', {detail: refusal}));
  throw refusal;
}

// latestOnly returns a function that gives a signal, and ends the one that it gave before.
export function latestOnly(signal) {
  let attempt;
  return () => {
    attempt?.abort();
    attempt = new AbortController();
    return AbortSignal.any([signal, attempt.signal]);
  };
}

// live draws what load(signal) returns, and again when that changes, until the
// signal ends. A hidden tab asks nothing. status shows loading and failure; a
// failure leaves the last drawing in place. absent is shown for a 404.
export function live({signal, seconds, load, draw, absent}) {
  const status = el('div.status', {role: 'status'}, empty('Loading…')), begin = latestOnly(signal);
  let timer, drawn, failure;
  async function refresh() {
    clearTimeout(timer);
    const wanted = begin();
    if (wanted.aborted) return;
    try {
      const data = await load(wanted), text = JSON.stringify(data);
      fill(status);
      if (text !== drawn) draw(data);
      [drawn, failure] = [text, null];
    } catch (error) {
      if (wanted.aborted) return;
      if (error.status === 404 && absent) return void fill(status, absent);
      if (error instanceof NoAnswer) fill(status);
      else if (failure !== error.message) fill(status, notice('bad', error.message, el('br'), el('small', drawn && 'What is shown is out of date. ', 'Trying again…')));
      failure = error.message;
    }
    timer = setTimeout(() => document.hidden || refresh(), 1000 * (failure ? Math.min(seconds, 3) : seconds));
  }
  document.addEventListener('visibilitychange', () => document.hidden || refresh(), {signal});
  addEventListener('reconnected', refresh, {signal});
  refresh();
  return {status, refresh() { drawn &&= 'stale'; refresh(); }};
}
