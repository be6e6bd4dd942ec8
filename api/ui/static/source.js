// What the source of hosts calls things, and what it measures.

export const nouns = {}, measures = {};

// useSource takes the kind that /v1/source gives.
export function useSource(kind) {
  // On Kubernetes, RAM and CPU are kube-scheduler's business.
  Object.assign(measures, kind !== 'kubernetes' && {ram: 'RAM', cpu: 'CPU'}, {pool: 'Pool'});
  Object.assign(nouns, kind === 'kubernetes'
    ? {server: 'pod', Server: 'Pod', Project: 'Namespace'}
    : {server: 'server', Server: 'Server', Project: 'Project'});
}
