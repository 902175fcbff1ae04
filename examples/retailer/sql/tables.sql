-- The table that merge.sql keeps. The sink makes the raw table, and adds columns to it.
CREATE TABLE retail.orders (
  _key STRING NOT NULL,
  order_id INT64,
  line_no INT64,
  day DATE,
  amount NUMERIC(29, 9),
  channel STRING,
  discount NUMERIC(29, 9),
  _sequence STRING NOT NULL,
  _deleted BOOL NOT NULL
);
