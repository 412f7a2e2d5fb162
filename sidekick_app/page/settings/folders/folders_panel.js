const box = $("[name=path]");

afterwards.remove = () => box.focus();
onSubmit(async (button) => (await act(button, "grant", { path: box.value })) && (box.value = ""));
