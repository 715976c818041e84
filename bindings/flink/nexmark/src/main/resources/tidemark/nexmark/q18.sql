-- The last bid of each bidder in each auction: deduplication. A second sort column would make Flink plan a
-- ranking instead. None is needed: bids of one millisecond come from one reader, in order, and the last wins.
SELECT auction, bidder, price, channel, url, ts, extra
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY ts DESC) AS place FROM bids)
WHERE place = 1
