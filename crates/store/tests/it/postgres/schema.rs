//! The two sets of migrations make the same tables.

use std::{collections::BTreeSet, fs};

use sqlx::{SqliteConnection, sqlite::SqliteConnectOptions};

use super::*;

/// Each query gives a line for each column, index and reference, in the same words.
const OF_SQLITE: &str = "
    WITH ours AS (SELECT name, type FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB '_*')
    SELECT t.name || ' column ' || (c.cid + 1) || ' ' || c.name || ' ' || replace(c.type, 'INTEGER', 'BIGINT')
           || iif(t.type = 'table' AND (c.\"notnull\" OR c.pk), ' required', '')
    FROM ours t, pragma_table_info(t.name) c
    UNION SELECT t.name || iif(i.\"unique\", ' unique ', ' index ') || iif(i.partial, 'partial ', '')
           || (SELECT group_concat(name, ',' ORDER BY seqno) FROM pragma_index_info(i.name))
    FROM ours t, pragma_index_list(t.name) i
    UNION SELECT t.name || ' unique ' || c.name FROM ours t, pragma_table_info(t.name) c WHERE c.type = 'INTEGER' AND c.pk
    UNION SELECT t.name || ' refers to ' || f.\"table\" FROM ours t, pragma_foreign_key_list(t.name) f";

/// Text that does not sort by byte is `text`, and so differs.
const OF_POSTGRES: &str = "
    WITH ours AS (SELECT oid, relname FROM pg_class WHERE relnamespace = to_regnamespace(current_schema())
                  AND relkind IN ('r', 'v') AND NOT starts_with(relname, '_'))
    SELECT relname || ' column ' || attnum || ' ' || attname || ' '
           || CASE format_type(atttypid, NULL) WHEN 'bigint' THEN 'BIGINT' WHEN 'bytea' THEN 'BLOB'
              WHEN 'text' THEN CASE WHEN attcollation = to_regcollation('\"C\"') THEN 'TEXT' ELSE 'text' END
              ELSE 'other' END
           || CASE WHEN attnotnull THEN ' required' ELSE '' END
    FROM ours JOIN pg_attribute ON attrelid = oid WHERE attnum > 0
    UNION SELECT relname || CASE WHEN indisunique THEN ' unique ' ELSE ' index ' END
           || CASE WHEN indpred IS NULL THEN '' ELSE 'partial ' END
           || (SELECT string_agg(attname, ',' ORDER BY place) FROM unnest(indkey) WITH ORDINALITY k (number, place)
               JOIN pg_attribute ON attrelid = indrelid AND attnum = number)
    FROM ours JOIN pg_index ON indrelid = oid
    UNION SELECT t.relname || ' refers to ' || r.relname
    FROM ours t JOIN pg_constraint ON conrelid = t.oid JOIN ours r ON r.oid = confrelid";

#[tokio::test]
async fn both_databases_have_the_same_columns_indexes_and_references() {
    let (Some(shared), local) = (Home::postgres().await, Home::sqlite()) else { return };
    shared.open().await.unwrap();
    local.open().await.unwrap();
    let file = SqliteConnectOptions::new().filename(local.path().join("reeve.db"));
    let mut file = SqliteConnection::connect_with(&file).await.unwrap();
    let sqlite = BTreeSet::<String>::from_iter(sqlx::query_scalar(OF_SQLITE).fetch_all(&mut file).await.unwrap());
    let postgres = sqlx::query_scalar(OF_POSTGRES).fetch_all(&mut session(&shared).await).await.unwrap();
    let postgres = BTreeSet::<String>::from_iter(postgres);
    assert!(sqlite.contains("journal unique environment,operation,sequence"));
    let (only_sqlite, only_postgres) = (&sqlite - &postgres, &postgres - &sqlite);
    assert_eq!((only_sqlite, only_postgres), Default::default());
}

/// A backup names its schema by the number of a migration.
#[test]
fn both_databases_have_the_same_migrations() {
    let names = |database: &str| {
        let files = fs::read_dir(format!("{}/migrations/{database}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        files.map(|file| file.unwrap().file_name()).collect::<BTreeSet<_>>()
    };
    assert_eq!(names("sqlite"), names("postgres"));
}
