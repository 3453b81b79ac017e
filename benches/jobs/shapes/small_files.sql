-- duckdb
SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) word FROM 'small/*.txt')
GROUP BY word ORDER BY word

-- chdb
SELECT arrayJoin(splitByChar(' ', line)) word, count() FROM 'small/*.txt' GROUP BY word ORDER BY word
