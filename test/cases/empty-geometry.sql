-- A NOT NULL spatial column that is added to existing rows holds no bytes; wrong looks like a stop, or a value that no server takes.
-- needs: mariadb
CREATE TABLE sites (id INT PRIMARY KEY, spot POINT);
INSERT INTO sites VALUES (1, POINT(1, 2)), (2, NULL), (3, POINT(3, 4));
ALTER TABLE sites ADD area GEOMETRY NOT NULL;
UPDATE sites SET spot = POINT(5, 6) WHERE id = 2;
UPDATE sites SET area = ST_GeomFromText('LINESTRING(0 0, 1 1)', 4326) WHERE id = 1;
ALTER TABLE sites MODIFY spot GEOMETRY;
INSERT INTO sites VALUES (4, POINT(7, 8), POINT(9, 9));
DELETE FROM sites WHERE id = 3;
