-- `body` is a History of workspace/versions.py, and `path` and `name` are its Place in the form that is compared.
-- While a change is under way, `next` is the body that holds once the file at `watched` no longer has this `stamp`.
CREATE TABLE file_histories (
    id TEXT PRIMARY KEY,
    path TEXT,
    name TEXT,
    deleted INTEGER,
    changed REAL,
    body TEXT,
    next TEXT,
    watched BLOB,
    stamp TEXT
);
CREATE INDEX file_histories_by_path ON file_histories (path);
CREATE INDEX file_histories_by_name ON file_histories (name);
CREATE INDEX file_histories_by_time ON file_histories (changed);
CREATE INDEX file_histories_under_way ON file_histories (id) WHERE next IS NOT NULL
