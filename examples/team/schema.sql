CREATE DATABASE shop;

CREATE TABLE shop.products (
  id BIGINT PRIMARY KEY,
  status ENUM('draft', 'published') NOT NULL,
  title VARCHAR(200) NOT NULL,
  description TEXT,
  price DECIMAL(10, 2) NOT NULL,
  cost DECIMAL(10, 2)
);
