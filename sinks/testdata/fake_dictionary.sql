-- As much of Oracle's dictionary as sluice reads, for the fake on SQLite.
CREATE TABLE IF NOT EXISTS dual AS SELECT 'X' AS dummy;
CREATE TABLE IF NOT EXISTS nls_database_parameters AS SELECT 'NLS_CHARACTERSET' AS parameter, 'AL32UTF8' AS value;
CREATE TABLE IF NOT EXISTS "v$option" AS SELECT 'Partitioning' AS parameter, 'TRUE' AS value;
CREATE TABLE IF NOT EXISTS session_privs AS SELECT column1 AS privilege FROM (VALUES ('CREATE SESSION'), ('CREATE TABLE'), ('CREATE VIEW'), ('CREATE JOB'));
CREATE TABLE IF NOT EXISTS all_tab_partitions (table_owner, table_name, partition_name, value);
CREATE TABLE IF NOT EXISTS user_scheduler_jobs (job_name PRIMARY KEY, state);
CREATE TABLE IF NOT EXISTS user_scheduler_job_run_details (log_id INTEGER PRIMARY KEY, job_name, "ERROR#", additional_info);

CREATE VIEW IF NOT EXISTS all_objects AS SELECT 'SLUICE' AS owner, name AS object_name, upper(type) AS object_type FROM sqlite_schema;

CREATE TABLE IF NOT EXISTS all_triggers (table_owner, table_name);
CREATE VIEW IF NOT EXISTS all_views AS -- the text gets back the schema that the fake took out
SELECT 'SLUICE' AS owner, name AS view_name, replace(substr(sql, instr(sql, 'SELECT')), 'FROM "', 'FROM "SLUICE"."') AS text FROM sqlite_schema WHERE type = 'view';

CREATE VIEW IF NOT EXISTS all_tab_columns AS
SELECT 'SLUICE' AS owner, t.name AS table_name, upper(c.name) AS column_name, iif(c.name = 'invisible', NULL, c.cid) AS column_id, type_part(c.type, 1) AS data_type,
  type_part(c.type, 2) * iif(c.type LIKE '% CHAR)%', 4, iif(c.type LIKE 'NV%', 2, 1)) AS data_length,
  type_part(c.type, 2) AS data_precision, type_part(c.type, 3) + 0 AS data_scale,
  type_part(c.type, 2) AS char_length, iif(c.type LIKE '% CHAR)%', 'C', 'B') AS char_used,
  iif(c."notnull", 'N', 'Y') AS nullable, length(c.dflt_value) AS default_length
FROM sqlite_schema t, pragma_table_info(t.name) c;

CREATE VIEW IF NOT EXISTS all_part_tables AS
SELECT DISTINCT table_owner AS owner, table_name, 'LIST' AS partitioning_type, 'USERS' AS def_tablespace_name,
  iif(partitions, 'HASH', 'NONE') AS subpartitioning_type, partitions AS def_subpartition_count
FROM all_tab_partitions LEFT JOIN all_subpart_key_columns ON name = table_name;
CREATE VIEW IF NOT EXISTS all_part_key_columns AS SELECT owner, table_name AS name, 'TABLE' AS object_type, 'AUDIT_LOAD' AS column_name, 1 AS column_position FROM all_part_tables;

CREATE VIEW IF NOT EXISTS all_indexes AS
SELECT 'SLUICE' AS owner, 'SLUICE' AS table_owner, t.name AS table_name, i.name AS index_name, 'NORMAL' AS index_type,
  iif(i."unique", 'UNIQUE', 'NONUNIQUE') AS uniqueness, i.origin
FROM sqlite_schema t, pragma_index_list(t.name) i WHERE t.type = 'table';

CREATE VIEW IF NOT EXISTS all_ind_columns AS
SELECT 'SLUICE' AS index_owner, 'SLUICE' AS table_owner, t.tbl_name AS table_name, t.name AS index_name, upper(c.name) AS column_name, c.seqno + 1 AS column_position
FROM sqlite_schema t, pragma_index_info(t.name) c WHERE t.type = 'index';

CREATE VIEW IF NOT EXISTS all_part_indexes AS SELECT owner, index_name, 'LOCAL' AS locality FROM all_indexes JOIN all_part_tables USING (owner, table_name);

CREATE VIEW IF NOT EXISTS all_constraints AS
SELECT owner, table_name, index_name AS constraint_name, iif(origin = 'pk', 'P', 'U') AS constraint_type, index_name, NULL AS search_condition_vc, 'ENABLED' AS status
FROM all_indexes WHERE origin <> 'c'
UNION ALL SELECT 'SLUICE', table_name, 'CHECKED', 'C', NULL, condition, 'ENABLED' FROM checks;
CREATE TABLE IF NOT EXISTS checks (table_name, condition);

CREATE VIEW IF NOT EXISTS all_cons_columns AS SELECT index_owner AS owner, index_name AS constraint_name, column_name FROM all_ind_columns;

CREATE TABLE IF NOT EXISTS "v$database" AS SELECT 4711 AS current_scn;
CREATE VIEW IF NOT EXISTS all_tables AS SELECT owner, object_name AS table_name, NULL AS iot_type, 'NO' AS dropped, 'USERS' AS tablespace_name, 'YES' AS segment_created FROM all_objects WHERE object_type = 'TABLE';
CREATE TABLE IF NOT EXISTS all_external_tables (owner, table_name);
CREATE TABLE IF NOT EXISTS all_synonyms (owner, synonym_name, table_owner, table_name, db_link);
CREATE TABLE IF NOT EXISTS all_subpart_key_columns (owner, name, object_type, column_name, column_position, partitions);
CREATE TABLE IF NOT EXISTS "v$version" AS SELECT 'Oracle Database, faked' AS banner;
CREATE TABLE IF NOT EXISTS "v$session" AS SELECT column1 AS type, column2 AS status, column3 AS state, column4 AS wait_class, column5 AS program, column6 AS sid FROM (VALUES
  ('BACKGROUND', 'ACTIVE', 'WAITING', 'System I/O', 'oracle', 1), ('USER', 'ACTIVE', 'WAITED SHORT TIME', 'Idle', 'loader', 'SLUICE'),
  ('USER', 'ACTIVE', 'WAITING', 'Commit', 'loader', 3),
  ('USER', 'ACTIVE', 'WAITING', 'Idle', 'queue reader', 4), ('USER', 'INACTIVE', 'WAITING', 'Idle', 'dialler', 5)); -- SYS_CONTEXT gives SLUICE for everything
CREATE TABLE IF NOT EXISTS user_users AS SELECT 'USERS' AS default_tablespace;
CREATE TABLE IF NOT EXISTS user_ts_quotas AS SELECT 'USERS' AS tablespace_name, 0 AS bytes, -1 AS max_bytes;
