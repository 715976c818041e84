-- Each auction with its winning bid: a join under a ranking. Of equal bids, the first wins. Price and id
-- make one sort column, since Flink 2.2 takes a top 1 by two for insert-only, and drops its retractions.
SELECT id, item, description, initial_bid, reserve, ts, expires, seller, category, extra,
       auction, bidder, price, bid_ts, bid_extra
FROM (
  SELECT a.*, b.auction, b.bidder, b.price, b.ts AS bid_ts, b.extra AS bid_extra,
         ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY b.price * 10000000000 - b.id DESC) AS place
  FROM auctions a JOIN bids b ON a.id = b.auction AND b.ts BETWEEN a.ts AND a.expires)
WHERE place = 1
