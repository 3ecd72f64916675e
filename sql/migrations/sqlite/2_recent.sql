-- Every release works with and without this file, so the version stays 1.
CREATE INDEX IF NOT EXISTS toolwright_conversations_updated ON toolwright_conversations (updated_at, id);
