// What the source of hosts calls things.

export const nouns = {};

// useSource takes the kind that /v1/source gives.
export function useSource(kind) {
  Object.assign(nouns, kind === 'kubernetes'
    ? {server: 'pod', Server: 'Pod', Project: 'Namespace'}
    : {server: 'server', Server: 'Server', Project: 'Project'});
}
