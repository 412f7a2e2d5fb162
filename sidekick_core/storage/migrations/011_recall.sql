-- Search now covers effects and the names of files, with the addresses in them. A remembered fact stays out.
INSERT INTO conversation_text
SELECT conversation, words || coalesce((
    SELECT ' ' || group_concat(value, ' ') FROM placeholders
    WHERE conversation = done.conversation AND instr(words, placeholder)
), '')
FROM (
    SELECT conversation, group_concat(part.atom, char(10)) AS words FROM events, json_tree(body) AS part
    WHERE json_extract(body, '$.type') IN ('task', 'launch', 'result')
        AND json_extract(body, '$.effect.kind') IS NOT 'memory' AND part.atom != ''
        AND (part.path IN ('$.attachments', '$.facts.files') OR part.key IN ('target', 'content'))
    GROUP BY conversation
) AS done;
