CREATE TABLE products (
  id serial PRIMARY KEY,
  name text NOT NULL UNIQUE,
  cents integer NOT NULL CHECK (cents >= 0)
);

INSERT INTO products (name, cents) VALUES ('tea', 450), ('coffee', 900), ('mug', 1200);
