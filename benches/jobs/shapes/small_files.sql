-- duckdb
WITH lines AS (SELECT unnest(string_split(content, chr(10))) line FROM read_text('small/*.txt'))
SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) word FROM lines WHERE line != '')
GROUP BY word ORDER BY word

-- chdb
SELECT arrayJoin(splitByChar(' ', line)) word, count() FROM 'small/*.txt' GROUP BY word ORDER BY word
