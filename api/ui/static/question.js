// A form that asks Berth something which changes nothing, beside its answer.
import {NoAnswer, latestOnly} from './api.js';
import {card, el, empty, field, fill, notice, reveal} from './dom.js';

// A field's default is its attribute value, or a select's first option.
export const input = (label, key, attributes, help) =>
  field(label, el('input', {name: key, autocomplete: 'off', spellcheck: false, maxlength: 2000, ...attributes}), help);
export const select = (label, key, options, help) =>
  field(label, el('select', {name: key}, Object.entries(options).map(([value, text]) => el('option', {value}, text))), help);
export const commaList = text => [...new Set(text.split(',').map(item => item.trim()).filter(Boolean))];

// question keeps the named controls among fields in the address, and asks at once if the address has any of them, or
// if eager is set. answer(values, signal) resolves to the content, and what it throws is shown; a disabled control's
// value is ''. intro stands until then. adjust(form) runs after each edit, to disable or hide what does not apply.
export function question({state, signal, fields, button, intro, answer, adjust, eager}) {
  const outdated = el('div.status'), content = el('fieldset.stack', intro), result = card(null, outdated, content);
  const form = el('form.card', {onsubmit, oninput: edited}, fields, el('button.primary', button));
  const controls = [...form.elements].filter(control => control.name), begin = latestOnly(signal);
  let asked, unanswered;

  function values() {
    const entries = new FormData(form);
    return Object.fromEntries(controls.map(({name}) => [name, entries.get(name)?.trim() ?? '']));
  }

  function edited() {
    adjust?.(form);
    const differs = asked !== undefined && JSON.stringify(asked) !== JSON.stringify(values());
    if (differs !== outdated.hasChildNodes()) fill(outdated, differs && notice('warn', 'The form has changed since this answer. Ask again.'));
    // This greys the answer, and keeps an old plan from being started.
    content.disabled = differs;
  }

  async function ask() {
    const wanted = begin();
    unanswered = false;
    fill(content, empty('Asking…'));
    try {
      const shown = await answer(asked, wanted);
      if (!wanted.aborted) fill(content, shown);
    } catch (error) {
      if (wanted.aborted) return;
      unanswered = error instanceof NoAnswer;
      fill(content, unanswered ? empty('Waiting for Berth…') : notice('bad', error.message));
    }
  }

  function askAsEntered() {
    asked = values();
    edited();
    return ask();
  }

  async function onsubmit(event) {
    event.preventDefault();
    state.set(values());
    await askAsEntered();
    reveal(result);
  }

  const given = controls.filter(({name}) => state.get(name));
  for (const control of given) {
    if (['checkbox', 'radio'].includes(control.type)) control.checked = control.value === state.get(control.name);
    else control.value = state.get(control.name);
    control.closest('details')?.setAttribute('open', '');
  }
  result.ariaLive = 'polite';
  addEventListener('reconnected', () => unanswered && ask(), {signal});
  edited();
  if (given.length > 0 || eager) {
    // A control that cannot hold a value is left empty.
    const invalid = controls.find(control => control.willValidate && (!control.validity.valid || given.includes(control) && control.value === ''));
    if (invalid) fill(content, notice('bad', `This address has no valid value for ${invalid.name}.`));
    else askAsEntered().then(() => given.length > 0 && reveal(result));
  }
  return el('div.split.side-first', form, result);
}
