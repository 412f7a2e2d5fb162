CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    state TEXT NOT NULL,
    updated REAL NOT NULL
);
CREATE INDEX conversations_by_time ON conversations (updated);

CREATE TABLE events (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation, position)
);

CREATE TABLE placeholders (
    conversation TEXT NOT NULL,
    number INTEGER NOT NULL,
    placeholder TEXT NOT NULL,
    value TEXT, -- NULL for a card number, which is never stored
    PRIMARY KEY (conversation, number)
);

CREATE VIRTUAL TABLE conversation_text USING fts5 (conversation UNINDEXED, text, tokenize = 'trigram');
