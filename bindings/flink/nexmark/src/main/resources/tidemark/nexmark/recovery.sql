-- Keeps every bid under its own key. A bid that comes again retracts the one that was kept.
SELECT id, auction, bidder, price, channel, url, ts, extra
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY ts DESC) AS place FROM bids)
WHERE place = 1
