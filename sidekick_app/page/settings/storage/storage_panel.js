refreshMs = 30000;
