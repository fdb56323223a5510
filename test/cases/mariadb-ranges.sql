-- MariaDB has TIMESTAMPs within the first second of 1970, and TIMEs past 838:59:59; wrong looks like the zero date, or a value that MySQL refuses.
-- needs: mariadb
SET time_zone = '+00:00';
CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP(6) NULL);
INSERT INTO t VALUES (1, '2024-02-29 01:02:03.456789'), (2, '2038-01-19 03:14:07.999999'), (3, '0000-00-00 00:00:00');
INSERT INTO t VALUES (4, '1970-01-01 00:00:00.5');
UPDATE t SET at = '1970-01-01 00:00:00.000001' WHERE id = 2;
CREATE TABLE spans (length TIME(3) PRIMARY KEY, n INT);
INSERT INTO spans VALUES ('00:00:00', 1), ('-00:00:01.5', 2), ('100:02:03.004', 3), ('838:59:59', 4);
INSERT INTO spans VALUES ('838:59:59.999', 5), ('-838:59:59.001', 6);
UPDATE spans SET n = n + 10 WHERE n IN (2, 3, 5);
DELETE FROM spans WHERE n IN (1, 6);
