-- Every release works with and without this file, so the version stays 1.
CREATE INDEX IF NOT EXISTS toolwright_conversations_updated ON toolwright_conversations (updated_at, id);

-- Under logical replication, Postgres refuses to change a table that has neither this nor a primary key.
ALTER TABLE toolwright_labels REPLICA IDENTITY FULL;
ALTER TABLE toolwright_schema REPLICA IDENTITY FULL;
