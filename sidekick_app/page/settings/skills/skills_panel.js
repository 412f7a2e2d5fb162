const form = $("form");
const fields = form.elements;
const [heading, refusal] = [form.querySelector("h3"), form.querySelector(".trouble")];

function closeForm() {
  form.hidden = true;
  $(`[data-do=edit][value="${CSS.escape(heading.textContent)}"]`)?.focus();
}

onButtons({
  async edit(button) {
    const files = await act(button, "edit", { name: button.value });
    if (!files) return;
    [heading.textContent, fields.text.value, fields.code.value, form.hidden] = [button.value, files.text, files.code, false];
    tell(refusal);
    fields.text.focus();
  },
  cancel: closeForm,
  remove: async (button) => (await act(button, "remove", { name: button.value })) && button.value === heading.textContent && closeForm(),
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const skill = { name: heading.textContent, text: fields.text.value, code: fields.code.value };
  if (await act(fields.save, "save", skill, refusal)) closeForm();
});
whileVisible(refresh, 5000);
