-- duckdb
SELECT amount, unnest(user)
FROM read_ndjson('events.jsonl', columns = {amount: 'BIGINT', user: 'STRUCT(id BIGINT, plan VARCHAR)'})

-- chdb
SELECT amount, user.id, user.plan FROM file('events.jsonl', JSONEachRow, 'amount Int64, user Tuple(id Int64, plan String)')
