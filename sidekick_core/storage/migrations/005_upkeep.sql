-- The events whose screenshot will expire. Those of earlier formats are not listed, and so keep theirs.
CREATE TABLE screenshots (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    position INTEGER NOT NULL,
    taken REAL NOT NULL,
    PRIMARY KEY (conversation, position)
);

-- Search now covers the criteria, with the addresses that they name.
INSERT INTO conversation_text
SELECT conversation, criteria || coalesce((
    SELECT ' ' || group_concat(value, ' ') FROM placeholders
    WHERE conversation = said.conversation AND instr(criteria, placeholder)
), '')
FROM (SELECT conversation, json_extract(body, '$.criteria') AS criteria FROM events) AS said
WHERE criteria != '';
