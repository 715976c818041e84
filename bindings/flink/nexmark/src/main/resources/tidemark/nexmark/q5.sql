-- The auctions with the most bids in each sliding window.
WITH counts AS (
  SELECT auction, window_start AS opens, window_end AS closes, COUNT(*) AS total
  FROM TABLE(HOP(TABLE bids, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
  GROUP BY auction, window_start, window_end)
SELECT c.auction, c.total
FROM counts c
JOIN (SELECT opens, closes, MAX(total) AS most FROM counts GROUP BY opens, closes) m
ON c.opens = m.opens AND c.closes = m.closes AND c.total >= m.most
