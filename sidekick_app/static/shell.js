() => {
  // What the frame shows is kept in #shell's data attributes, which shell.css reads: view, tab and drawer.
  const shell = document.getElementById("shell");
  const on = (name, handler) => window.addEventListener(`sidekick:${name}`, (event) => handler(event.detail));

  function showTab(tab) {
    shell.dataset.tab = tab;
    for (const button of shell.querySelectorAll("[role=tab][data-tab]")) {
      button.ariaSelected = button.dataset.tab === tab;
      button.tabIndex = button.dataset.tab === tab ? 0 : -1;
    }
  }

  shell.addEventListener("click", ({ target }) => {
    const tab = target.closest("[role=tab][data-tab]");
    if (tab) showTab(tab.dataset.tab);
    if (target.closest("#open-settings")) shell.dataset.view = shell.dataset.view === "settings" ? "chat" : "settings";
  });
  on("open-file", () => showTab("files"));
  showTab("files");
}
