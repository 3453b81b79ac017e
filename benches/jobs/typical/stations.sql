-- duckdb
SELECT station, min(reading), round(avg(reading), 1), max(reading)
FROM 'measurements.txt' GROUP BY station ORDER BY station

-- chdb
SELECT station, toDecimalString(min(reading), 1), toDecimalString(avg(reading), 1), toDecimalString(max(reading), 1)
FROM 'measurements.txt' GROUP BY station ORDER BY station
SETTINGS format_csv_delimiter = ';'
