-- The tasks that the user took part in from the phone. Of any other, the phone gets only a card that waits.
CREATE TABLE phone_tasks (
    conversation TEXT NOT NULL,
    task INTEGER NOT NULL, -- from 1
    wrote INTEGER NOT NULL, -- 0 where they only tapped a button or gave a command, which brings no files
    PRIMARY KEY (conversation, task)
);
INSERT INTO phone_tasks
SELECT conversation, count(*), 1 FROM phone_reports JOIN events USING (conversation)
WHERE following AND conversation LIKE 'phone-%' AND json_extract(body, '$.type') = 'task' GROUP BY conversation;
