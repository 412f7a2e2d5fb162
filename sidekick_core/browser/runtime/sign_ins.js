// Runs in every frame before the page's own scripts. Gives sign_ins.cjs the signs of a login that only the page has.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const PASSWORD = "input[type=password], input[autocomplete~=one-time-code]";
  const WAY_OUT = /\b(log|sign)[ _-]?(out|off)\W*$/i;
  // The console is the one way to the companion that adds nothing to the page, and is heard before the page is left.
  const say = console.debug;

  addEventListener("input", (event) => event.composedPath()[0].matches?.(PASSWORD) && say("sidekick: password"), true);

  const signsOut = (control) => [control.pathname, control.search?.split("&")[0], control.getAttribute("action"), control.textContent.trim()].some((text) => text?.length < 60 && WAY_OUT.test(text));

  sidekick.signsOfLogin = () => ({
    asksPassword: sidekick.findAll(document, PASSWORD).some((field) => field.checkVisibility()),
    offersSignOut: sidekick.findAll(document, "a, button, form, [role=menuitem]").some(signsOut),
  });
})();
