-- The tables of toolwright-sql. Users have stored them, so a change goes in a later file.
-- A `number` is never used again, so a lease on a deleted conversation cannot match a new one of the same id.
-- `status` is null until the first write. Times are milliseconds since 1970, by the database's clock.
CREATE TABLE IF NOT EXISTS toolwright_conversations (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    fence INTEGER NOT NULL DEFAULT 1,
    revision INTEGER NOT NULL DEFAULT 0,
    held_until INTEGER NOT NULL,
    status TEXT,
    metadata TEXT NOT NULL DEFAULT '{}',
    updated_at INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS toolwright_parts (
    conversation INTEGER NOT NULL,
    name TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (conversation, name)
);
CREATE TABLE IF NOT EXISTS toolwright_labels (conversation INTEGER NOT NULL, label TEXT NOT NULL);
-- This stands for the foreign keys, which the application's pool may have turned off.
CREATE TRIGGER IF NOT EXISTS toolwright_delete AFTER DELETE ON toolwright_conversations BEGIN
    DELETE FROM toolwright_parts WHERE conversation = OLD.number;
    DELETE FROM toolwright_labels WHERE conversation = OLD.number;
END;
CREATE INDEX IF NOT EXISTS toolwright_conversations_status ON toolwright_conversations (status, id);
CREATE INDEX IF NOT EXISTS toolwright_labels_conversation ON toolwright_labels (conversation);
CREATE INDEX IF NOT EXISTS toolwright_labels_label ON toolwright_labels (substr(label, 1, 200));
CREATE TABLE IF NOT EXISTS toolwright_schema (version BIGINT NOT NULL);
INSERT INTO toolwright_schema SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM toolwright_schema);
