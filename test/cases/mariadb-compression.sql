-- MariaDB's compressed events and COMPRESSED columns; wrong looks like skipped DDL and rows, or zlib's bytes as the value.
-- needs: mariadb
SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10;
CREATE TABLE packed (id INT PRIMARY KEY, t TEXT COMPRESSED CHARSET latin1, v VARCHAR(255) COMPRESSED CHARSET latin1, b BLOB COMPRESSED, plain MEDIUMTEXT);
INSERT INTO packed VALUES (1, REPEAT('é', 500), REPEAT('v', 255), x'00', REPEAT('p', 70000)), (2, '', 'short', NULL, '');
ALTER TABLE packed ADD n INT FIRST;
UPDATE packed SET n = id, b = REPEAT(x'ff', 300);
SET SESSION binlog_row_image = 'MINIMAL';
UPDATE packed SET plain = REPEAT('q', 300);
SET SESSION binlog_row_image = 'FULL';
DELETE FROM packed WHERE id = 1;
CREATE TABLE overfull (id INT PRIMARY KEY, spaces VARCHAR(4) COMPRESSED CHARSET utf8mb4, letters VARCHAR(4) COMPRESSED CHARSET utf8mb4);
INSERT INTO overfull VALUES (1, 'abcd', 'é🍵');
INSERT IGNORE INTO overfull VALUES (2, 'abcd  ', 'abcd');
INSERT IGNORE INTO overfull VALUES (3, 'a', 'abcdefg');
SET GLOBAL log_bin_compress = DEFAULT, GLOBAL log_bin_compress_min_len = DEFAULT;
