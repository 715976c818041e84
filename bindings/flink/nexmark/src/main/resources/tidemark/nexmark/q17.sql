-- The prices of each auction by day: an aggregate without a window.
SELECT auction, DATE_FORMAT(ts, 'yyyy-MM-dd') AS bid_day,
       COUNT(*) AS all_bids,
       COUNT(*) FILTER (WHERE price < 10000) AS low_bids,
       COUNT(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
       COUNT(*) FILTER (WHERE price >= 1000000) AS high_bids,
       MIN(price) AS lowest, MAX(price) AS highest, AVG(price) AS mean, SUM(price) AS total
FROM bids
GROUP BY auction, DATE_FORMAT(ts, 'yyyy-MM-dd')
