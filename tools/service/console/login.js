// Logging in.

import { asFailure, login, request, setToken } from "./api.js";
import { h, redraw } from "./dom.js";
import { refresh } from "./live.js";
import { button, form, input, problem } from "./widgets.js";

const state = { user: "", password: "", busy: false, error: /** @type {Problem | null} */ (null) };

const submit = async () => {
  Object.assign(state, { busy: true, error: null });
  const basic = btoa(String.fromCharCode(...new TextEncoder().encode(`${state.user}:${state.password}`)));
  try {
    const { response } = await request("POST", "tokens", {}, `Basic ${basic}`);
    if (response.role === "path") state.error = { message: "This user is for paths, and cannot use the console" };
    else setToken(response.token);
  } catch (error) {
    state.error = asFailure(error);
  }
  Object.assign(state, { busy: false, password: "" });
  redraw();
  refresh();
};

export const logo = () => [h("img", { src: "/console/icon.svg", alt: "" }), "Cairn"];

export const loginView = () =>
  h(
    "main.login.card",
    form(
      submit,
      h("h1.brand", logo()),
      login.expired && !state.error && problem({ message: "The session has ended. Log in again." }, "idle"),
      h(
        "label.field",
        h("span", "User"),
        input(state, "user", {
          test: "login-user",
          required: true,
          autocomplete: "username",
          after: (element, fresh) => fresh && element.focus(),
        }),
      ),
      h(
        "label.field",
        h("span", "Password"),
        input(state, "password", {
          test: "login-password",
          type: "password",
          required: true,
          autocomplete: "current-password",
        }),
      ),
      state.error && h("div", { role: "alert", test: "login-error" }, problem(state.error, "bad")),
      button("Log in", null, { test: "login-submit", kind: "primary", busy: state.busy }),
    ),
  );
