// Whether Berth answers. A slow answer proves nothing, so /healthz is asked, which is quick however busy Berth is.
// The window gets the event "reconnected" when Berth is back.
import {el, fill, notice} from './dom.js';

const intervalMS = 2000, lateMS = 3000, patienceMS = 10_000;
let lost = false;

export const connectionNotice = el('div.status.connection');

export function markLost() {
  if (!lost) fill(connectionNotice, notice('bad', 'Berth does not answer. ', el('small', 'What is shown is out of date. Trying again…')));
  lost = true;
}

function markBack() {
  if (!lost) return;
  lost = false;
  fill(connectionNotice);
  dispatchEvent(new Event('reconnected'));
}

export async function watchConnection() {
  if (!document.hidden) {
    const late = setTimeout(markLost, lateMS);
    // A proxy says with 5xx that Berth is gone. With 404 it only hides the path.
    const alive = await fetch('../healthz', {method: 'HEAD', cache: 'no-store', signal: AbortSignal.timeout(patienceMS)})
      .then(response => response.status < 500, () => false);
    clearTimeout(late);
    if (alive) markBack(); else markLost();
  }
  setTimeout(watchConnection, intervalMS);
}
