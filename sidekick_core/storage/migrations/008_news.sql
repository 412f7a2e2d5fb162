ALTER TABLE errands ADD due_set REAL NOT NULL DEFAULT 0; -- the clock when `due` was last moved on, or 0 if unknown
ALTER TABLE errands ADD due_before TEXT; -- what `due` was, while it follows a clock that has gone back behind `due_set`

-- For a run's own notification that did not get through. It is tried until it does, or its errand is deleted.
ALTER TABLE notices ADD run INTEGER REFERENCES errand_runs ON DELETE CASCADE;
CREATE INDEX notices_by_run ON notices (run);

-- A run that the user has renamed is theirs: it is never thinned, and the list of conversations shows it.
ALTER TABLE errand_runs ADD renamed INTEGER NOT NULL DEFAULT 0;
UPDATE errand_runs SET uneventful = 0
WHERE (SELECT title FROM conversations WHERE id = conversation) != (SELECT name FROM errands WHERE id = errand);
CREATE TRIGGER run_renamed AFTER UPDATE OF title ON conversations WHEN new.title != old.title BEGIN
    UPDATE errand_runs SET renamed = 1 WHERE conversation = new.id AND begun;
    DELETE FROM retired_runs WHERE conversation = new.id;
END;
DROP VIEW superseded_runs;
CREATE VIEW superseded_runs AS
SELECT conversation FROM errand_runs AS run JOIN conversations ON conversations.id = conversation
WHERE status = 'met' AND NOT followed_up AND NOT renamed AND updated = digested
    AND EXISTS (SELECT 1 FROM errand_runs WHERE errand = run.errand AND id > run.id)
UNION ALL
SELECT conversation FROM retired_runs JOIN conversations ON id = conversation
WHERE conversations.updated = retired_runs.updated;
