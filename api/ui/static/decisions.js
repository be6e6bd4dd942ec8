// The Decisions view has three tabs: the list, and two summaries that link into it.
import {latestOnly} from './api.js';
import {choice} from './controls.js';
import {decisionList} from './decision_list.js';
import {refusals, shadow} from './decision_summaries.js';
import {el, fill} from './dom.js';

const tabs = {list: decisionList, refusals, shadow};

function open({state, signal}) {
  const content = el('div.stack'), begin = latestOnly(signal);
  const show = () => fill(content, tabs[tab.value]({state, signal: begin()}));
  const tab = choice(state, 'tab', 'Tab', {list: 'Search', refusals: 'Refusals by cause', shadow: 'Shadow mode'}, () => {
    state.set({q: '', show: '', host: '', cause: '', since: '', pick: '', server: ''}, {replace: true});
    show();
  });
  show();
  return [el('div.row', tab.node), content];
}

export const view = {id: 'decisions', title: 'Decisions', open};
