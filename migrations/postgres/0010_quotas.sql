-- The file of this name in `../sqlite` says what each table and column is for.

ALTER TABLE tokens ADD COLUMN quota TEXT COLLATE "C";
ALTER TABLE upkeep ADD COLUMN deadline BIGINT;

CREATE TABLE charges (
    environment TEXT COLLATE "C" NOT NULL,
    token       TEXT COLLATE "C" NOT NULL,
    nodes       TEXT COLLATE "C" NOT NULL,
    total       BIGINT NOT NULL,
    operation   BIGINT NOT NULL,
    left_after  TEXT COLLATE "C",
    PRIMARY KEY (environment, token)
);
CREATE INDEX charges_by_token ON charges (token);
