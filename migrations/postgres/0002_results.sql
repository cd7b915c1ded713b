-- The file of this name in `../sqlite` says what each table and column is for.

CREATE TABLE results (
    environment TEXT COLLATE "C" NOT NULL,
    key         TEXT COLLATE "C" NOT NULL,
    field       TEXT COLLATE "C" NOT NULL,
    position    BIGINT NOT NULL,
    since       BIGINT NOT NULL,
    until       BIGINT,
    document    TEXT COLLATE "C" NOT NULL,
    episode     TEXT COLLATE "C",
    PRIMARY KEY (environment, key, field, position)
);
CREATE INDEX results_current ON results (environment, key, field, position) WHERE until IS NULL;
CREATE INDEX results_by_episode ON results (environment, key, episode, field, position) WHERE episode IS NOT NULL;

CREATE TABLE observations (
    environment          TEXT COLLATE "C" NOT NULL,
    operation            BIGINT NOT NULL,
    address              TEXT COLLATE "C" NOT NULL,
    requirement_kind     TEXT COLLATE "C" NOT NULL,
    verification_scope   TEXT COLLATE "C" NOT NULL,
    observation_strength TEXT COLLATE "C" NOT NULL,
    document             TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (environment, operation, address, requirement_kind)
);
