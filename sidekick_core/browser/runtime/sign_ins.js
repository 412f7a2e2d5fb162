// Runs in every frame before the page's own scripts. Gives sign_ins.cjs the signs of a login that only the page has.
(() => {
  const sidekick = window[Symbol.for("sidekick")];
  const { findAll, isSeen } = sidekick;
  const WAY_OUT = /\b(log|sign)[ _-]?(out|off)\W*$/i;

  const signsOut = (control) => [control.pathname, control.search?.split("&")[0], control.getAttribute("action"), control.textContent.trim()].some((text) => text?.length < 60 && WAY_OUT.test(text));

  sidekick.signsOfLogin = () => ({
    asksPassword: findAll(document, "input[type=password], input[autocomplete~=one-time-code]").some(isSeen),
    offersSignOut: findAll(document, "a, button, form, [role=menuitem]").some(signsOut),
  });
})();
