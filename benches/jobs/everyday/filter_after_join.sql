SELECT order_id, name, country, amount FROM 'orders.csv' o JOIN 'customers.csv' c USING (customer_id)
WHERE signup_year = 2025 AND status = 'returned' AND amount > 90000 ORDER BY order_id
