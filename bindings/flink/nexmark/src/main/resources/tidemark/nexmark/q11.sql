-- The bids in each session of a bidder: merging windows.
SELECT bidder, COUNT(*) AS total,
       SESSION_START(ts, INTERVAL '10' SECOND) AS opens, SESSION_END(ts, INTERVAL '10' SECOND) AS closes
FROM bids
GROUP BY bidder, SESSION(ts, INTERVAL '10' SECOND)
