refreshMs = 1500;
onSubmit((button) => act(button, "connect", { token: $("[name=token]").value }));
