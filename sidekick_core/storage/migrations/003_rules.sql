-- What the user allows without being asked. With no errand and no conversation, a rule holds everywhere.
CREATE TABLE rules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL, -- of effect
    target TEXT NOT NULL, -- a site, sorted recipients or a tool's name; empty for pushes
    words TEXT NOT NULL, -- what it allows, as the card put it
    errand INTEGER REFERENCES errands ON DELETE CASCADE,
    conversation TEXT REFERENCES conversations ON DELETE CASCADE,
    task INTEGER, -- of that conversation, from 1
    made REAL NOT NULL
)
