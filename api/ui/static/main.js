// The frame: navigation, colours and the token.
import {ViewState, readAddress} from './address.js';
import {token} from './api.js';
import {connectionNotice, watchConnection} from './connection.js';
import {el, field, fill, notice} from './dom.js';
import {views} from './views.js';

const main = document.querySelector('main'), nav = document.querySelector('nav');
const signOut = document.getElementById('sign-out'), theme = document.getElementById('theme');
let showing = new AbortController();

function show() {
  const {view, values} = readAddress(), {id, title, open} = views.find(({id}) => id === view) ?? views[0];
  showing.abort();
  showing = new AbortController();
  document.title = `${title} · Berth`;
  signOut.hidden = !token.get();
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${id}` ? 'page' : null;
  fill(main, el('h1', title), open({state: new ViewState(id, values, showing.signal), signal: showing.signal}));
}

function visit() {
  show();
  main.focus({preventScroll: true});
}

function askForToken({detail: refusal}) {
  const tried = token.get() !== null;
  showing.abort();
  token.forget();
  signOut.hidden = true;
  const input = el('input', {type: 'password', name: 'token', required: '', autocomplete: 'off', pattern: '\\s*[!-~][ -~]*', title: 'ASCII characters only'});
  const onsubmit = event => {
    event.preventDefault();
    token.set(input.value.trim());
    visit();
  };
  fill(main, el('form.card.narrow', {onsubmit},
    el('h1', 'Berth needs a token'),
    tried && notice('bad', `Refused: ${refusal.message}.`),
    field('Token', input, 'On OpenStack, an admin\'s, from "openstack token issue". Otherwise the value of server.token. It is kept until this tab closes.'),
    el('button.primary', 'Sign in')));
  input.focus();
}

function applyTheme() {
  document.documentElement.style.colorScheme = theme.value;
  localStorage.setItem('berth.theme', theme.value);
  dispatchEvent(new Event('recolour'));
}

fill(nav, views.map(({id, title}) => el('a', {href: `#${id}`}, title)));
theme.value = localStorage.getItem('berth.theme') ?? theme.value;
theme.addEventListener('change', applyTheme);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', applyTheme);
signOut.addEventListener('click', () => { token.forget(); visit(); });
addEventListener('denied', askForToken);
addEventListener('hashchange', visit);
main.before(connectionNotice);
applyTheme();
show();
watchConnection();
