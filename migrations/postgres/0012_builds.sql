-- The file of this name in `../sqlite` says what each table and column is for.

CREATE TABLE builds (
    environment TEXT COLLATE "C" NOT NULL,
    name        TEXT COLLATE "C" NOT NULL,
    revision    BIGINT NOT NULL,
    applying    BIGINT NOT NULL,
    spec        BYTEA NOT NULL,
    progress    BYTEA,
    PRIMARY KEY (environment, name)
);

CREATE TABLE build_entries (
    environment TEXT COLLATE "C" NOT NULL,
    build       TEXT COLLATE "C" NOT NULL,
    contract    TEXT COLLATE "C" NOT NULL,
    entry       BYTEA NOT NULL,
    files       BYTEA,
    PRIMARY KEY (environment, build, contract)
);
