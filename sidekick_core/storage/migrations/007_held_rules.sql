ALTER TABLE rules ADD held INTEGER NOT NULL DEFAULT 0; -- it came from a backup, and allows nothing until the user says
