-- The engines that share this store, a row for each lease. One renewal keeps all that a replica owns.
CREATE TABLE replicas (
    id          TEXT   COLLATE "C" NOT NULL PRIMARY KEY,
    -- Where the others reach it, and the certificate that it serves there.
    url         TEXT   COLLATE "C",
    certificate TEXT   COLLATE "C",
    -- By the database's clock.
    expires_at  BIGINT NOT NULL,
    -- It never goes back to 0, so a claim that reads an old snapshot can take nothing from a lease that lasts.
    ended       BIGINT NOT NULL DEFAULT 0
);

-- The lease that claimed it last; NULL if none ever did.
ALTER TABLE environments ADD COLUMN owner TEXT COLLATE "C";
-- The state directory of that owner.
ALTER TABLE environments ADD COLUMN site TEXT COLLATE "C";
CREATE INDEX environments_by_owner ON environments (owner);

-- A notice is part of the transaction that causes it, so no crash comes between the two. It says only where to look.
CREATE FUNCTION notice() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    -- A database may hold several stores, a schema each.
    channel TEXT := 'reeve_' || md5(TG_TABLE_SCHEMA);
BEGIN
    IF TG_ARGV[0] = 'changed' THEN
        PERFORM pg_notify(channel, 'changed ' || NEW.name);
    ELSIF TG_ARGV[0] = 'admitted' THEN
        PERFORM pg_notify(channel, 'admitted ' || NEW.environment);
    ELSE
        PERFORM pg_notify(channel, TG_ARGV[0]);
    END IF;
    RETURN NULL;
END
$$;

-- Every write of an owner begins by updating this row.
CREATE TRIGGER changed AFTER INSERT OR UPDATE ON environments FOR EACH ROW EXECUTE FUNCTION notice('changed');
CREATE TRIGGER admitted AFTER INSERT ON operations FOR EACH ROW EXECUTE FUNCTION notice('admitted');
CREATE TRIGGER expiry AFTER INSERT OR UPDATE OR DELETE ON upkeep FOR EACH ROW EXECUTE FUNCTION notice('expiry');
CREATE TRIGGER revoked AFTER UPDATE OF revoked_at ON tokens FOR EACH ROW EXECUTE FUNCTION notice('revoked');
CREATE TRIGGER departed AFTER UPDATE OF ended ON replicas FOR EACH ROW EXECUTE FUNCTION notice('departed');
