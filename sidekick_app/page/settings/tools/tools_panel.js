onButtons({ check: (button) => act(button, "check") });
whileVisible(refresh, 5000);
