// Asks for a user's name and password, or for a token.

import { session } from "../api.js";
import { find, h } from "../dom.js";
import { t } from "../language.js";
import { explained } from "../parts/errors.js";
import { button, form, input } from "../parts/forms.js";
import { notice } from "../parts/widgets.js";
import { redraw, Task } from "../updates.js";

const passwordFields = () => [
  input(t("signIn.user"), { name: "name", required: true, autofocus: true, autocomplete: "username", autocapitalize: "none", spellcheck: "false" }),
  input(t("signIn.password"), { type: "password", name: "password", required: true, autocomplete: "current-password" }),
];

const tokenFields = () => [
  input(t("signIn.token"), { type: "password", name: "token", required: true, autofocus: true, autocomplete: "current-password" }),
  input(t("signIn.name"), { name: "name", maxlength: 20 }, t("signIn.name.hint")),
];

/** @param {() => boolean} hasUsers whether the service has any, and not only shared tokens @returns {Page} */
export function signInPage(hasUsers) {
  const task = new Task();
  const hadSession = session.isOpen();
  let prefersToken = false;

  function signIn(/** @type {Fields} */ fields) {
    const password = /** @type {HTMLInputElement | null} */ (document.querySelector("[name=password]"))?.value; // fields are trimmed
    return task.run(async () => {
      await session.open(password ? { ...fields, password } : fields);
      location.reload(); // drops all that the pages hold of an earlier user
    });
  }

  function switchFields() {
    prefersToken = !prefersToken;
    task.problem = undefined;
    redraw();
    find("[autofocus]").focus();
  }

  function message() {
    if (task.problem) return notice("bad", t("signIn.failed"), task.problem.status ? explained(task.problem, task.problem.message) : t("unreachable"));
    return hadSession && notice("info", t("signIn.ended"));
  }

  function view() {
    const withToken = prefersToken || !hasUsers();
    return h(
      "section.card.sign-in",
      { key: withToken ? "token" : "password" },
      form(
        "body",
        signIn,
        h("h1", t("signIn")),
        h("p.muted", t("signIn.about")),
        withToken ? tokenFields() : passwordFields(),
        message(),
        h("button.button.primary", { "aria-busy": task.busy }, t("signIn")),
        hasUsers() && button(t(withToken ? "signIn.usePassword" : "signIn.useToken"), "other-sign-in", switchFields, { kind: "quiet" }),
      ),
    );
  }

  return { title: () => t("signIn"), view };
}
