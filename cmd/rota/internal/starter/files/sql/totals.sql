-- {{totals}} is a name from the step's identifiers, and :day a value from its args.
CREATE TABLE IF NOT EXISTS {{totals}} (day DATE, country TEXT, cents BIGINT);

DELETE FROM {{totals}} WHERE day = :day;

INSERT INTO {{totals}}
SELECT day, country, sum(cents) FROM orders WHERE day = :day GROUP BY day, country;

SELECT coalesce(sum(cents), 0) AS cents FROM {{totals}} WHERE day = :day;
