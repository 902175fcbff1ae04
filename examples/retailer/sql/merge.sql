-- Brings `orders` up to date from the raw table. Running it again, or on repeated or late rows,
-- does no harm. A deleted row stays, marked, so that no older change can bring it back: read the
-- table with WHERE NOT _deleted.
MERGE INTO retail.orders AS target
USING (
  SELECT
    _key, order_id, line_no, day, amount, channel, discount,
    GREATEST(_sequence, truncated) AS _sequence,
    _op = 'delete' OR _sequence < truncated AS _deleted
  FROM retail.orders_raw
  CROSS JOIN (
    SELECT COALESCE(MAX(_sequence), '') AS truncated FROM retail.orders_raw WHERE _op = 'truncate'
  )
  WHERE _op != 'truncate'
  QUALIFY ROW_NUMBER() OVER (PARTITION BY _key ORDER BY orders_raw._sequence DESC) = 1
) AS latest
ON target._key = latest._key
WHEN MATCHED AND latest._sequence > target._sequence THEN UPDATE SET
  day = latest.day, amount = latest.amount, channel = latest.channel, discount = latest.discount,
  _sequence = latest._sequence, _deleted = latest._deleted
WHEN NOT MATCHED THEN
  INSERT (_key, order_id, line_no, day, amount, channel, discount, _sequence, _deleted)
  VALUES (latest._key, latest.order_id, latest.line_no, latest.day, latest.amount, latest.channel,
          latest.discount, latest._sequence, latest._deleted);
