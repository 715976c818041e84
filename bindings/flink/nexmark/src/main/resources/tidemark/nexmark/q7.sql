-- The highest bids of each window: a join by price, which keeps every bid.
SELECT b.auction, b.bidder, b.price, b.ts, b.extra
FROM bids b
JOIN (
  SELECT window_end AS closes, MAX(price) AS highest
  FROM TABLE(TUMBLE(TABLE bids, DESCRIPTOR(ts), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end) w
ON b.price = w.highest AND b.ts BETWEEN w.closes - INTERVAL '10' SECOND AND w.closes
