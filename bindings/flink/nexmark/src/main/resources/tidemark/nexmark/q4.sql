-- The mean closing price of each category: a join under two aggregates.
SELECT category, AVG(closing) AS mean
FROM (
  SELECT a.category, MAX(b.price) AS closing
  FROM auctions a JOIN bids b ON a.id = b.auction AND b.ts BETWEEN a.ts AND a.expires
  GROUP BY a.id, a.category)
GROUP BY category
