-- Each BLOB here is sealed with the store's key.

-- The contracts that a build should match, and its latest apply.
CREATE TABLE builds (
    environment TEXT   NOT NULL,
    name        TEXT   NOT NULL,
    -- Rises with every write to the build or its ledger.
    revision    BIGINT NOT NULL,
    -- 1 from the start of an apply until its nodes are gone.
    applying    BIGINT NOT NULL,
    spec        BLOB   NOT NULL,
    progress    BLOB,
    PRIMARY KEY (environment, name)
);

-- The ledger: what became of each contract.
CREATE TABLE build_entries (
    environment TEXT NOT NULL,
    build       TEXT NOT NULL,
    contract    TEXT NOT NULL,
    entry       BLOB NOT NULL,
    -- The text of its files, by path. NULL until it has been built.
    files       BLOB,
    PRIMARY KEY (environment, build, contract)
);
