-- duckdb
SELECT * FROM read_csv('clicks.csv', types = {ts: 'VARCHAR'})

-- chdb
SELECT * FROM file('clicks.csv', CSVWithNames,
                   'click_id Int64, user_id String, ts String, page String, country String, load_ms Int64')
