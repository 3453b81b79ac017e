SELECT date, status, sum(amount) FROM 'orders.csv' GROUP BY date, status ORDER BY date, status
