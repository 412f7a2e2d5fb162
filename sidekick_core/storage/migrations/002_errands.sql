CREATE TABLE facts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    text TEXT NOT NULL
);

CREATE TABLE errands (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    request TEXT NOT NULL,
    criteria TEXT NOT NULL,
    schedule TEXT NOT NULL, -- in words; empty for an errand that runs only on a click
    notify INTEGER NOT NULL, -- the user lets it push to their phone without asking
    max_dollars REAL NOT NULL,
    due TEXT, -- ISO 8601; without an offset it is a time on the local clock, whatever that is by then
    paused TEXT NOT NULL DEFAULT '', -- why
    forgiven INTEGER NOT NULL DEFAULT 0 -- runs up to this id no longer count towards a pause
);

-- A digest of each run's journal, which lets a watch keep its last result when the conversation is deleted.
CREATE TABLE errand_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    errand INTEGER NOT NULL REFERENCES errands ON DELETE CASCADE,
    conversation TEXT NOT NULL,
    started REAL NOT NULL,
    status TEXT NOT NULL DEFAULT 'working',
    result TEXT NOT NULL DEFAULT '',
    trouble TEXT NOT NULL DEFAULT '',
    pushed TEXT NOT NULL DEFAULT '',
    dollars REAL,
    awaits TEXT NOT NULL DEFAULT '', -- the card or question that waits for the user
    announced TEXT NOT NULL DEFAULT '', -- the last of those that their phone was told about
    followed_up INTEGER NOT NULL DEFAULT 0, -- the user gave its conversation a further task
    digested REAL -- the conversation's `updated` when this row was written
);
CREATE INDEX errand_runs_by_errand ON errand_runs (errand, id);

-- Runs that went well and have been followed by another. They would crowd out the list of conversations.
CREATE VIEW superseded_runs AS
SELECT conversation FROM errand_runs AS run
WHERE status = 'met' AND NOT followed_up
    AND EXISTS (SELECT 1 FROM errand_runs WHERE errand = run.errand AND id > run.id);
