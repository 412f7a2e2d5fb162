-- The whole of each result that its event holds only the beginning of. It is masked, as events are.
CREATE TABLE results (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    step TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (conversation, step)
);
