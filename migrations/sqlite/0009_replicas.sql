-- The engines that share a PostgreSQL store, a row for each lease. With SQLite the lock on the directory does this.
CREATE TABLE replicas (
    id          TEXT   NOT NULL PRIMARY KEY,
    -- Where the others reach it, and the certificate that it serves there.
    url         TEXT,
    certificate TEXT,
    -- By the database's clock.
    expires_at  BIGINT NOT NULL,
    -- It never goes back to 0.
    ended       BIGINT NOT NULL DEFAULT 0
);

-- The lease that claimed it last; NULL if none ever did.
ALTER TABLE environments ADD COLUMN owner TEXT;
-- The state directory of that owner.
ALTER TABLE environments ADD COLUMN site TEXT;
CREATE INDEX environments_by_owner ON environments (owner);
