-- NOT NULL columns without a default are added to existing rows; wrong looks like a stop, or another value than the server gave.
CREATE TABLE t (id INT PRIMARY KEY, n INT);
INSERT INTO t VALUES (1, 1), (2, 2);
SET SESSION sql_mode = '';
ALTER TABLE t ADD a DATE NOT NULL, ADD b DATETIME(3) NOT NULL, ADD c TIME NOT NULL, ADD d YEAR NOT NULL, ADD e BIT(9) NOT NULL, ADD f ENUM('x', 'y') NOT NULL, ADD g SET('x') NOT NULL, ADD h BINARY(2) NOT NULL, ADD i BLOB NOT NULL, ADD j TEXT NOT NULL, ADD k DECIMAL(5, 2) NOT NULL, ADD l FLOAT NOT NULL;
UPDATE t SET n = 20 WHERE id = 2;
SET SESSION sql_mode = DEFAULT;
DELETE FROM t WHERE id = 1;
