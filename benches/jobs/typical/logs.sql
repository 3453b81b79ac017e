-- duckdb
SELECT regexp_extract(line, '"[A-Z]+ ([^ ]+) [^"]*" ([0-9]{3}) ', 1) path, count(*) n FROM 'access.log'
WHERE try_cast(regexp_extract(line, '" ([0-9]{3}) ', 1) AS INT) >= 400
GROUP BY path ORDER BY n DESC, path LIMIT 10

-- chdb
SELECT extract(line, '"[A-Z]+ ([^ ]+) [^"]*" ([0-9]{3}) ') path, count() n FROM 'access.log'
WHERE toUInt16OrZero(extract(line, '" ([0-9]{3}) ')) >= 400
GROUP BY path ORDER BY n DESC, path LIMIT 10
