-- duckdb
WITH lines AS (SELECT parse_filename(filename) book, line FROM 'books/*.txt'),
     found AS (SELECT DISTINCT unnest(string_split(line, ' ')) word, book FROM lines)
SELECT word, array_to_string(list_sort(list(book)), ',') FROM found GROUP BY word ORDER BY word

-- chdb
SELECT arrayJoin(splitByChar(' ', line)) word, arrayStringConcat(arraySort(groupUniqArray(_file)), ',')
FROM 'books/*.txt' GROUP BY word ORDER BY word
