const forServer = (button) => act(button, button.dataset.do, { name: button.dataset.name });
onButtons({ check: (button) => act(button, "check"), sign_in: forServer, sign_out: forServer });
whileVisible(refresh, 3000);
