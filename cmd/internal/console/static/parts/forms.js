// Labelled controls. The browser holds what was typed, and a form reads it when it is sent.

import { h } from "../dom.js";

/** @param {HTMLFormElement} element @param {HTMLElement | null} [submitter] */
function fieldsOf(element, submitter) {
  return Object.fromEntries([...new FormData(element, submitter)].map(([name, value]) => [name, String(value).trim()]));
}

/** @param {string} kind its class @param {(fields: Fields) => unknown} send @param {Child[]} content */
export function form(kind, send, ...content) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    send(fieldsOf(/** @type {HTMLFormElement} */ (event.currentTarget), /** @type {SubmitEvent} */ (event).submitter));
  };
  return h(`form.${kind}`, { onsubmit, autocomplete: "off" }, content);
}

/** @param {(value: string) => unknown} take @returns {(event: Event) => unknown} */
export function withValue(take) {
  return (event) => take(/** @type {HTMLInputElement} */ (event.target).value);
}

/** @param {string} label @param {Props} props @param {string} [hint] */
export function input(label, props, hint) {
  return h("label.field", h("span", label), h("input", props), hint && h("small", hint));
}

/** @param {string} label @param {Props} props @param {string[][]} options each a value and its text @param {string} [chosen] at first */
export function select(label, props, options, chosen) {
  return h(
    "label.field",
    h("span", label),
    h(
      "select",
      props,
      options.map(([value, text]) => h("option", { key: value, value, selected: value === chosen }, text)),
    ),
  );
}

/** A check box or a radio button. @param {string} label @param {Props} props @param {string} [hint] */
export function choice(label, props, hint) {
  return h("label.choice", h("input", props), h("span", label, hint && h("small", hint)));
}

/**
 * A button that is off keeps the focus, which a disabled button would lose.
 * @param {string} label @param {string} id @param {() => unknown} act @param {{kind?: string, off?: boolean}} [options]
 */
export function button(label, id, act, { kind = "plain", off = false } = {}) {
  return h(`button.button.${kind}`, { type: "button", "data-action": id, "aria-disabled": off, onclick: () => off || act() }, label);
}
