SELECT line FROM 'records.txt' ORDER BY line
