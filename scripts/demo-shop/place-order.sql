-- One order, for pgbench. The pause makes the clients' transactions interleave.
\set items random(1, 6)
\set cents random(100, 9999)
\set customer random(1, 50)
BEGIN;
INSERT INTO orders (customer_id, status, total)
  VALUES (:customer, 'placed', :cents / 100.0 * :items * (:items + 1) / 2) RETURNING id \gset
\sleep 20 ms
INSERT INTO order_items (order_id, sku, quantity, price)
  SELECT :id, 'SKU-' || (:cents + n) % 100, n, :cents / 100.0 FROM generate_series(1, :items) AS n;
COMMIT;
