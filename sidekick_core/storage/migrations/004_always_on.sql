ALTER TABLE errands ADD edited_after INTEGER NOT NULL DEFAULT 0; -- runs up to this id had another request or criteria

ALTER TABLE errand_runs ADD origin TEXT NOT NULL DEFAULT ''; -- schedule, script or user; empty for a run from format 2
ALTER TABLE errand_runs ADD begun INTEGER NOT NULL DEFAULT 1; -- 0 until its conversation has its task
ALTER TABLE errand_runs ADD budget REAL NOT NULL DEFAULT 0;
ALTER TABLE errand_runs ADD facts_hash TEXT NOT NULL DEFAULT ''; -- of the remembered facts, at its start
ALTER TABLE errand_runs ADD files_hash TEXT NOT NULL DEFAULT ''; -- of the sandbox's names, sizes and times, likewise
ALTER TABLE errand_runs ADD checks INTEGER NOT NULL DEFAULT 0; -- later times at which its reads were unchanged
ALTER TABLE errand_runs ADD checked REAL; -- the last of those
ALTER TABLE errand_runs ADD skipped INTEGER NOT NULL DEFAULT 0; -- times that passed while it worked or waited
ALTER TABLE errand_runs ADD retries INTEGER NOT NULL DEFAULT 0;
ALTER TABLE errand_runs ADD retried REAL; -- the last of those
ALTER TABLE errand_runs ADD uneventful INTEGER NOT NULL DEFAULT 0; -- met, with no news, effect or word from the user
CREATE INDEX errand_runs_by_conversation ON errand_runs (conversation);

-- It outlasts runs and errands, so that deleting one cannot lift the daily cap.
CREATE TABLE errand_costs (
    day TEXT NOT NULL, -- on the local clock
    errand INTEGER NOT NULL,
    unattended INTEGER NOT NULL,
    dollars REAL NOT NULL,
    PRIMARY KEY (day, errand, unattended)
);
INSERT INTO errand_costs
SELECT date(started, 'unixepoch', 'localtime'), errand, 0, sum(dollars) FROM errand_runs WHERE dollars > 0 GROUP BY 1, 2;

-- What Sidekick itself has to tell the user, once for each key.
CREATE TABLE notices (
    key TEXT PRIMARY KEY,
    text TEXT NOT NULL,
    raised REAL NOT NULL,
    due REAL -- the next try; NULL once it has gone
);

-- The superseded runs of deleted errands, as they were then.
CREATE TABLE retired_runs (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    updated REAL NOT NULL
);

-- Anything that the user adds to a conversation brings it back.
DROP VIEW superseded_runs;
CREATE VIEW superseded_runs AS
SELECT conversation FROM errand_runs AS run JOIN conversations ON conversations.id = conversation
WHERE status = 'met' AND NOT followed_up AND updated = digested
    AND EXISTS (SELECT 1 FROM errand_runs WHERE errand = run.errand AND id > run.id)
UNION ALL
SELECT conversation FROM retired_runs JOIN conversations ON id = conversation
WHERE conversations.updated = retired_runs.updated;

CREATE INDEX conversations_waiting ON conversations (id) WHERE state IN ('paused', 'needs_you');

CREATE TABLE phone_state (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL -- JSON
);

-- What came from the phone lately, since it comes again until the service has been told otherwise.
CREATE TABLE phone_arrivals (
    id TEXT PRIMARY KEY,
    at REAL NOT NULL,
    conversation TEXT NOT NULL DEFAULT '', -- that it was about to be sent to
    position INTEGER NOT NULL DEFAULT 0, -- of that journal's end, just before
    done INTEGER NOT NULL DEFAULT 0
);

-- How far the phone has been told about a conversation.
CREATE TABLE phone_reports (
    conversation TEXT PRIMARY KEY,
    position INTEGER NOT NULL, -- the next event
    part INTEGER NOT NULL DEFAULT 0, -- how many of that event's messages have gone
    following INTEGER NOT NULL DEFAULT 1, -- 0 once it came to rest
    revivals INTEGER NOT NULL DEFAULT 0 -- times it was carried on after Sidekick was closed
);

-- Which conversation a reply to a message belongs to.
CREATE TABLE phone_messages (
    id TEXT PRIMARY KEY,
    at REAL NOT NULL,
    conversation TEXT NOT NULL,
    action TEXT NOT NULL DEFAULT '' -- its card, for as long as it shows buttons
);
