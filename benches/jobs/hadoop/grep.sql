-- duckdb
SELECT line FROM 'access.log' WHERE regexp_matches(line, 'POST /(api|shop)/[^ ]+ HTTP/1\.1" 5[0-9][0-9] ')

-- chdb
SELECT line FROM 'access.log' WHERE match(line, 'POST /(api|shop)/[^ ]+ HTTP/1\\.1" 5[0-9][0-9] ')
