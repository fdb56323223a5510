-- NOT NULL columns that are added to existing rows hold no bytes; wrong looks like a stop, or a value that no server takes.
-- needs: mysql>=9.0.0
CREATE TABLE docs (id INT PRIMARY KEY, n INT);
INSERT INTO docs VALUES (1, 1), (2, 2), (3, 3);
ALTER TABLE docs ADD embedding VECTOR(3) NOT NULL, ADD extra JSON NOT NULL;
UPDATE docs SET n = 20 WHERE id = 2;
UPDATE docs SET embedding = STRING_TO_VECTOR('[1, 2, 3]') WHERE id = 1;
ALTER TABLE docs MODIFY embedding VECTOR(4) NOT NULL;
DELETE FROM docs WHERE id = 3;
