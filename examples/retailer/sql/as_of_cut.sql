-- The orders as the database had them after one commit: the last of which the warehouse has every
-- row, and every earlier commit. It needs the raw and commits topics of whole transactions.
CREATE OR REPLACE VIEW retail.orders_cut AS
WITH commits AS (
  SELECT DISTINCT _commit, _previous_commit, _rows FROM retail.orders_commits
), landed AS (
  SELECT _commit, COUNT(DISTINCT _commit_row) AS _rows FROM retail.orders_raw GROUP BY _commit
), links AS (
  SELECT
    commits._commit,
    commits._rows = COALESCE(landed._rows, 0)
      AND _previous_commit = LAG(commits._commit, 1, -1) OVER (ORDER BY commits._commit) AS whole
  FROM commits LEFT JOIN landed ON landed._commit = commits._commit
), chain AS (
  SELECT _commit, LOGICAL_AND(whole) OVER (ORDER BY _commit) AS unbroken FROM links
)
SELECT MAX(_commit) AS cut FROM chain WHERE unbroken;

CREATE OR REPLACE VIEW retail.orders_as_of_cut AS
WITH changes AS (
  SELECT * FROM retail.orders_raw WHERE _commit <= (SELECT cut FROM retail.orders_cut)
), since_truncate AS (
  SELECT * FROM changes WHERE TRUE
  QUALIFY COUNTIF(_op = 'truncate') OVER (ORDER BY _commit DESC, _commit_row DESC) = 0
), latest AS (
  SELECT * FROM since_truncate WHERE TRUE
  QUALIFY ROW_NUMBER() OVER (PARTITION BY _key ORDER BY _commit DESC, _commit_row DESC) = 1
)
SELECT * FROM latest WHERE _op != 'delete';
