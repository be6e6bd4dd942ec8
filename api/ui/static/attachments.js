import {call, live} from './api.js';
import {choice, pager} from './controls.js';
import {badge, card, el, empty, name, refill, stat, table} from './dom.js';
import {number, time} from './format.js';
import {meter} from './pictures.js';

const pageSize = 25;
const tones = {running: 'busy', queued: 'idle', failed: 'bad', succeeded: 'good'};
const target = ({kind, name: text}) => [el('small', `${kind} `), name(text)];

function queueTable(queues) {
  if (queues.length === 0) return empty('All queues are empty');
  return [
    table(['Target', 'Running', 'Waiting', 'Waiting since'], queues.slice(0, pageSize).map(q => [
      target(q.target), number(q.running),
      el('div.stack.tight', `${number(q.depth)} of ${number(q.limit)}`, meter({used: q.depth, capacity: q.limit})),
      q.waiting_since ? time(q.waiting_since) : '–',
    ])),
    queues.length > pageSize && el('small', `These are the ${pageSize} deepest.`),
  ];
}

function operationTable(operations) {
  return table(['Accepted', 'Target', 'Asked', 'State', 'Result'], operations.map(o => [
    time(o.created_at), target(o.target), [`${o.action} `, name(o.volume_id)], badge(tones[o.state], o.state),
    [name(o.error?.message ?? o.device ?? '–'), o.saved && el('small', ` saved: ${o.saved}`)],
  ]));
}

function open({state, signal}) {
  const stats = el('div.stats'), queueList = el('div.stack'), operationList = el('div.stack'), pages = pager(state, () => feed.refresh());
  const which = choice(state, 'state', 'State', {running: 'Running', queued: 'Queued', failed: 'Failed', succeeded: 'Succeeded'}, () => feed.refresh());
  const content = el('div.stack', {hidden: ''}, stats, card('Queues', queueList), card(null, el('div.row.spread', el('h2', 'Operations, oldest first'), which.node), operationList));
  const feed = live({
    signal, seconds: 2, absent: empty('No attach queues', 'Berth has them when its source is OpenStack.'),
    load: signal => Promise.all([call('attachments/queues', {signal}), call('attachments/operations', {params: {state: which.value, limit: pageSize, marker: pages.marker}, signal})]),
    draw([{queues}, {operations, next_marker}]) {
      const total = key => number(queues.reduce((sum, q) => sum + q[key], 0));
      content.hidden = false;
      refill(stats, stat('Busy targets', number(queues.length)), stat('Running', total('running')), stat('Waiting', total('depth')));
      refill(queueList, queueTable(queues));
      refill(operationList, operations.length > 0 ? operationTable(operations) : empty(`No ${which.value} operations`), pages.buttons(next_marker));
    },
  });
  return [feed.status, content];
}

export const view = {id: 'attachments', title: 'Attachments', open};
