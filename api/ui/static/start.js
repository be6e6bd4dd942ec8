// Starting a rollout, which is the only change that the page makes.
import {address} from './address.js';
import {call} from './api.js';
import {el, fill, notice} from './dom.js';

// startRollout opens the new rollout, or says in the node failure why there is none. The buttons are disabled meanwhile.
export async function startRollout(body, {buttons, failure, signal}) {
  for (const button of buttons) button.disabled = true;
  try {
    const {id} = await call('rollouts', {body, signal});
    location.hash = address('rollouts', {id});
  } catch (error) {
    for (const button of buttons) button.disabled = false;
    fill(failure, notice('bad', error.message, !error.status && [' It may have begun all the same: see ', el('a', {href: '#rollouts'}, 'Rollouts'), '.']));
  }
}
