CREATE TABLE orders (
  id          serial PRIMARY KEY,
  customer_id integer NOT NULL,
  status      text NOT NULL,
  total       numeric(12, 2) NOT NULL,
  note        text
);

CREATE TABLE order_items (
  id       serial PRIMARY KEY,
  order_id integer NOT NULL REFERENCES orders DEFERRABLE INITIALLY DEFERRED,
  sku      text NOT NULL,
  quantity integer NOT NULL,
  price    numeric(12, 2) NOT NULL
);

-- An order from before the connector. It arrives in the snapshot, and notifies nobody.
INSERT INTO orders (customer_id, status, total) VALUES (1, 'shipped', 5.00);
INSERT INTO order_items (order_id, sku, quantity, price) VALUES (1, 'SKU-1', 1, 5.00);
