-- How much a token may have up at once; NULL if there is no limit.
ALTER TABLE tokens ADD COLUMN quota TEXT;
-- A quota's lifetime ends then. A token that has one cannot put `expires_at` later.
ALTER TABLE upkeep ADD COLUMN deadline BIGINT;

-- What a token with a quota has asked for in an environment. It counts until that environment holds nothing.
CREATE TABLE charges (
    environment TEXT   NOT NULL,
    token       TEXT   NOT NULL,
    -- Each node that may exist by now, with its count of instances; and the sum of those counts.
    nodes       TEXT   NOT NULL,
    total       BIGINT NOT NULL,
    -- The latest operation that was charged and, if it is for a whole scenario, the nodes that its success leaves.
    operation   BIGINT NOT NULL,
    left_after  TEXT,
    PRIMARY KEY (environment, token)
);
CREATE INDEX charges_by_token ON charges (token);
