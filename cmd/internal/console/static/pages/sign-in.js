// Asks for the token that the service wants.

import { session } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { form, input } from "../parts/forms.js";
import { notice } from "../parts/widgets.js";
import { refresh } from "../updates.js";

/** @param {Fields} fields */
function signIn({ token, name }) {
  // A header holds bytes, and the service expects UTF-8.
  session.open(String.fromCharCode(...new TextEncoder().encode(token)), name);
  refresh();
}

/** @returns {Page} */
export function signInPage() {
  return {
    title: () => t("signIn"),
    view: () =>
      h(
        "section.card.sign-in",
        form(
          "body",
          signIn,
          h("h1", t("signIn")),
          h("p.muted", t("signIn.about")),
          input(t("signIn.token"), { type: "password", name: "token", required: true, autofocus: true, autocomplete: "current-password" }, t("signIn.hint")),
          input(t("signIn.name"), { name: "name", maxlength: 20 }, t("signIn.name.hint")),
          session.hasToken() && notice("bad", t("signIn.wrong")),
          h("button.button.primary", t("signIn")),
        ),
      ),
  };
}
