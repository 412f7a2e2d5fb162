async () => {
  // Gradio may run this before it has drawn every part.
  const drawn = () => document.querySelector("#request textarea") && document.querySelector("#tabs [role=tab]");
  do await new Promise((done) => setTimeout(done, 10));
  while (!drawn());

  // What the frame shows is kept in #shell's data attributes, which shell.css reads: view, tab, drawer, status and help.
  const shell = document.getElementById("shell");
  const $ = (selector) => shell.querySelector(selector);
  const listen = (name, handler) => window.addEventListener(`sidekick:${name}`, (event) => handler(event.detail));
  const state = { settings: false, hasModel: true, conversation: "", status: "new", helpWanted: false, title: "" };

  function update(changes) {
    Object.assign(state, changes);
    shell.dataset.view = state.settings ? "settings" : state.hasModel || state.conversation ? "chat" : "setup";
    shell.dataset.status = state.status;
    shell.toggleAttribute("data-help", state.helpWanted);
    $(".conversation-title").textContent = state.title || "New conversation";
    const waiting = ["paused", "needs_you"].includes(state.status) ? "Waiting for you" : "";
    // Browsers write titles to disk, in their history, so a card number is left out.
    document.title = [waiting, state.title.replace(/\d(?:\D{0,3}\d){8,}/g, "…"), "Sidekick"].filter(Boolean).join(" · ");
  }

  function showDrawer(side) {
    const opener = $("button[data-drawer][aria-expanded=true]");
    shell.dataset.drawer = side;
    for (const button of shell.querySelectorAll("button[data-drawer]")) button.ariaExpanded = button.dataset.drawer === side;
    if (side === "left") $("#left button").focus();
    else if (!side) opener?.focus();
  }

  function showTab(name) {
    shell.dataset.tab = name;
    for (const tab of shell.querySelectorAll("#tabs [role=tab]")) {
      tab.ariaSelected = tab.dataset.tab === name;
      tab.tabIndex = tab.dataset.tab === name ? 0 : -1;
    }
  }

  function bringForward(name) {
    showTab(name);
    if (!state.settings) showDrawer("right");
  }

  // Gradio's columns take no roles of their own.
  Object.assign($("#left"), { role: "navigation", ariaLabel: "Conversations" });
  Object.assign($("#right"), { role: "region", ariaLabel: "Plan, files and browser" });
  Object.assign($("#files-pane"), { role: "tabpanel", ariaLabel: "Files", tabIndex: 0 });
  Object.assign($("#browser-pane"), { role: "tabpanel", ariaLabel: "Browser", tabIndex: 0 });

  shell.addEventListener("click", (event) => {
    const { target } = event;
    const tab = target.closest("#tabs [role=tab]");
    const side = target.closest("button[data-drawer]")?.dataset.drawer;
    if (tab) showTab(tab.dataset.tab);
    else if (side) showDrawer(side === shell.dataset.drawer ? "" : side);
    else if (target.closest("#open-settings, #close-settings")) {
      update({ settings: Boolean(target.closest("#open-settings")) });
      showDrawer("");
      $(state.settings ? "#close-settings" : "#request textarea").focus();
    } else if (shell.dataset.drawer === "left" && !event.composedPath().includes($("#left"))) showDrawer("");
  });
  shell.addEventListener("keydown", ({ key, target, defaultPrevented }) => {
    if (key === "Escape" && !defaultPrevented && !target.closest("#browser-pane, dialog")) showDrawer("");
    if (["ArrowLeft", "ArrowRight"].includes(key) && target.matches("#tabs [role=tab]")) {
      const other = target.nextElementSibling ?? target.previousElementSibling;
      showTab(other.dataset.tab);
      other.focus();
    }
  });

  listen("open-file", () => bringForward("files"));
  listen("show-browser", () => bringForward("browser"));
  listen("model", ({ ready }) => update({ hasModel: ready }));
  listen("titled", ({ title }) => update({ title }));
  listen("open-conversation", () => {
    update({ settings: false });
    showDrawer("");
  });
  listen("changed", ({ conversation, status, helpWanted }) => {
    const helpWasWanted = state.helpWanted;
    update({ conversation, status, helpWanted });
    if (helpWanted && !helpWasWanted) bringForward("browser");
    else if (helpWasWanted && !helpWanted && shell.dataset.drawer === "right") showDrawer("");
  });

  const fixHeight = () => "parentIFrame" in window && (shell.dataset.autoSized = "yes");
  window.addEventListener("gradio:iframe-resizer-ready", fixHeight);
  fixHeight();
  update({});
  showTab("files");
  window.dispatchEvent(new CustomEvent("sidekick:ready"));
}
