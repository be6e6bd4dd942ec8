// The frame: navigation, colours and the token.
import {ViewState, readAddress} from './address.js';
import {call, latestOnly, live, token} from './api.js';
import {connectionNotice, watchConnection} from './connection.js';
import {el, fill} from './dom.js';
import {signIn} from './signin.js';
import {useSource} from './source.js';
import {views} from './views.js';

const main = document.querySelector('main'), nav = document.querySelector('nav');
const signOut = document.getElementById('sign-out'), theme = document.getElementById('theme');
// Each thing that main shows has a signal, which the next one ends.
const begin = latestOnly(new AbortController().signal);
let admitted = false;

// No view opens until Berth has answered with this token, or without one.
function enter() {
  const {status} = live({signal: begin(), seconds: 3, load: signal => call('source', {signal}), draw({kind}) {
    useSource(kind);
    admitted = true;
    show();
  }});
  fill(main, status);
}

function show() {
  const {view, values} = readAddress(), {id, title, open} = views.find(({id}) => id === view) ?? views[0];
  document.title = `${title} · Berth`;
  signOut.hidden = !token.get();
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${id}` ? 'page' : null;
  if (!admitted) return enter();
  const signal = begin();
  fill(main, el('h1', title), open({state: new ViewState(id, values, signal), signal}));
}

function visit() {
  scrollTo(0, 0);
  show();
  main.focus({preventScroll: true});
}

function forgetToken() {
  token.forget();
  admitted = false;
  signOut.hidden = true;
}

function askForToken({detail: refusal}) {
  fill(main, signIn({refusal: token.get() && refusal, signal: begin(), done: visit}));
  forgetToken();
  main.querySelector('input').focus();
}

function applyTheme() {
  document.documentElement.style.colorScheme = theme.value;
  localStorage.setItem('berth.theme', theme.value);
  dispatchEvent(new Event('recolour'));
}

fill(nav, views.map(({id, title}) => el('a', {href: `#${id}`}, title)));
main.before(connectionNotice);
theme.value = localStorage.getItem('berth.theme') ?? theme.value;
theme.addEventListener('change', applyTheme);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', applyTheme);
signOut.addEventListener('click', () => { forgetToken(); visit(); });
addEventListener('denied', askForToken);
addEventListener('hashchange', visit);
applyTheme();
show();
watchConnection();
