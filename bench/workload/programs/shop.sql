-- A shop's orders: bulk inserts, indexes, joins, window functions, text search and updates.
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INTEGER, day TEXT, cents INTEGER, note TEXT);

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < @SIZE@ / 10)
INSERT INTO customer SELECT i, printf('customer-%x', i * 2654435761 % 1000003), i % 17 FROM n;

WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < @SIZE@)
INSERT INTO sale
SELECT i, 1 + i * 7919 % (@SIZE@ / 10), date('2020-01-01', '+' || (i * 31 % 1461) || ' days'),
       i * 104729 % 50000, printf('order %d of lot %x', i, i * 40503 % 65536)
FROM n;

CREATE INDEX sale_by_customer ON sale(customer, day);
CREATE INDEX sale_by_note ON sale(note);

SELECT region, count(*), sum(cents), max(day)
FROM sale JOIN customer ON customer.id = sale.customer GROUP BY region;

SELECT name, total FROM customer
JOIN (SELECT customer AS id, sum(cents) AS total FROM sale GROUP BY 1) USING (id)
ORDER BY total DESC, name LIMIT 20;

SELECT sum(running % 1000)
FROM (SELECT sum(cents) OVER (PARTITION BY customer ORDER BY day, id) AS running FROM sale);

SELECT substr(day, 1, 7), count(DISTINCT customer) FROM sale WHERE note LIKE '%lot %a%' GROUP BY 1;

UPDATE sale SET cents = cents * 11 / 10, note = upper(note) WHERE id % 3 = 0;
DELETE FROM sale WHERE cents % 7 = 0;
SELECT count(*), sum(cents), sum(length(note)), min(note) FROM sale;
