CREATE TABLE products (
  id serial PRIMARY KEY,
  name text NOT NULL UNIQUE,
  cents integer NOT NULL CHECK (cents >= 0)
);

CREATE TABLE orders (
  id serial PRIMARY KEY,
  product text NOT NULL REFERENCES products (name),
  quantity integer NOT NULL CHECK (quantity > 0),
  cents integer NOT NULL,
  status text NOT NULL DEFAULT 'placed'
);

INSERT INTO products (name, cents) VALUES ('tea', 450), ('coffee', 900), ('mug', 1200);
