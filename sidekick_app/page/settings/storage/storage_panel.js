whileVisible(refresh, 30000);
