const form = $("form");
const fields = form.elements;
let editing;

function edit(id, text = "") {
  editing = id;
  fields.text.value = text;
  fields.save.textContent = id ? "Save" : "Add";
  fields.cancel.hidden = !id;
  fields.text.focus();
}

onButtons({
  edit: (button, id) => edit(id, button.closest("li").querySelector("p").textContent),
  cancel: () => edit(null),
  forget: async (button, id) => (await act(button, "forget", { id })) && id === editing && edit(null),
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (await act(fields.save, "save", { id: editing, text: fields.text.value })) edit(null);
});
whileVisible(refresh, 5000);
