// The views, in the order of the navigation. Each file exports view = {id, title, open}. open({state, signal})
// returns the content: state is the view's part of the address, and the signal ends when the user leaves.
export const views = (await Promise.all([
  import('./fleet.js'),
  import('./locality.js'),
  import('./decisions.js'),
  import('./ask.js'),
  import('./capacity.js'),
  import('./headroom.js'),
  import('./rebalance.js'),
  import('./rollouts.js'),
  import('./attachments.js'),
])).map(file => file.view);
