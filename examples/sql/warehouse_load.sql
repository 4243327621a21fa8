INSERT INTO orders SELECT id, day, customer, cents FROM staged_orders WHERE id > :watermark ON CONFLICT DO NOTHING;

DELETE FROM sales;
INSERT INTO sales SELECT day, country, sum(cents) FROM orders JOIN customers ON code = customer GROUP BY day, country;

SELECT coalesce(max(id), 0) AS watermark, count(*) AS orders, sum(cents) AS cents FROM orders;
