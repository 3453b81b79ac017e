-- duckdb
SELECT country, count(*), sum(amount) FROM 'events.jsonl' GROUP BY country ORDER BY country

-- chdb
SELECT simpleJSONExtractString(line, 'country') country, count(), sum(simpleJSONExtractInt(line, 'amount'))
FROM file('events.jsonl', LineAsString, 'line String') GROUP BY country ORDER BY country
