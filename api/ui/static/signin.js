// The form that asks for a token. It keeps only one that Berth has accepted.
import {call, latestOnly, token} from './api.js';
import {el, field, fill, notice} from './dom.js';

// signIn shows the refusal of an earlier token, if there was one, and calls done after a good token.
export function signIn({refusal, signal, done}) {
  const input = el('input', {type: 'password', name: 'token', required: '', autocomplete: 'off', pattern: '\\s*[!-~][ -~]*', title: 'ASCII characters only'});
  const status = el('div.status'), begin = latestOnly(signal);
  const report = error => fill(status, notice('bad', [401, 403].includes(error.status) ? `Refused: ${error.message}.` : `The token could not be checked. ${error.message}`));

  async function onsubmit(event) {
    event.preventDefault();
    const offered = input.value.trim(), wanted = begin();
    fill(status, notice('idle', 'Checking…'));
    try {
      await call('source', {offered, signal: wanted});
      token.set(offered);
      done();
    } catch (error) {
      if (wanted.aborted) return;
      report(error);
      input.select();
    }
  }

  if (refusal) report(refusal);
  return el('form.card.narrow', {onsubmit},
    el('h1', 'Berth needs a token'), status,
    field('Token', input, 'On OpenStack, an admin\'s, from "openstack token issue". Otherwise the value of server.token. It is kept until this tab closes.'),
    el('button.primary', 'Sign in'));
}
