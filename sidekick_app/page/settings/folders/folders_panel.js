const { path: box, save } = $("form").elements;
const pathOf = (button) => button.closest("[data-path]").dataset.path;

onButtons({
  read: (button) => act(button, "grant", { path: pathOf(button) }),
  change: (button) => act(button, "grant", { path: pathOf(button), may_change: true }),
  remove: async (button) => (await act(button, "remove", { path: pathOf(button) })) && box.focus(),
});
$("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (await act(save, "grant", { path: box.value })) box.value = "";
});
whileVisible(refresh);
