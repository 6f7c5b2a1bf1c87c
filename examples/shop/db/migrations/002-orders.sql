CREATE TABLE orders (
  id serial PRIMARY KEY,
  product text NOT NULL REFERENCES products (name),
  quantity integer NOT NULL CHECK (quantity > 0),
  cents integer NOT NULL,
  status text NOT NULL DEFAULT 'placed'
);
